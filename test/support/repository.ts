import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

const ENV = { PATH: "/usr/bin:/bin", GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" };
const AUTHOR = ["-c", "user.name=Test", "-c", "user.email=test@example.com"];

export function git(folder: string, ...args: string[]) {
  const { success, stderr } = Bun.spawnSync(["git", ...AUTHOR, ...args], { cwd: folder, env: ENV });
  if (!success) throw new Error(stderr.toString());
}

export function writeFiles(folder: string, files: Record<string, string>) {
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), text);
  }
  return folder;
}

/** A repository with one commit of these files on the branch `trunk`. */
export function createRepository(folder: string, files: Record<string, string>) {
  writeFiles(folder, files);
  git(folder, "init", "--quiet", "--initial-branch=trunk");
  git(folder, "add", ".");
  git(folder, "commit", "--quiet", "--message=Start");
  return folder;
}
