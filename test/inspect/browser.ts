import { chromium } from "playwright-core";

const QUIET = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];

export function launchChromium() {
  const executablePath = ["chromium", "chromium-browser", "google-chrome"].map((name) => Bun.which(name)).find(Boolean);
  if (!executablePath)
    throw new Error("There is no chromium on PATH. Install it, on Debian with `apt install chromium`.");
  return chromium.launch({ executablePath, args: QUIET });
}
