/** What the page shows. It lives in the address, as in `#12?step=3&filter=refused`, so a reload or a link keeps it. */
export type View = { turnId: string; step: number; filter: string; session: string };

/** Browsers refuse a page that rewrites its address too often, as a key that is held down would. */
const WRITE_DELAY_MS = 100;

let timer: number | undefined;

export function readView(): View {
  const [turnId = "", query] = location.hash.slice(1).split("?");
  const parameters = new URLSearchParams(query);
  return {
    turnId,
    step: (Number.parseInt(parameters.get("step") ?? "", 10) || 1) - 1,
    filter: parameters.get("filter") ?? "all",
    session: parameters.get("session") ?? "",
  };
}

function toHash({ turnId, step, filter, session }: View): string {
  const parameters = new URLSearchParams();
  if (step > 0) parameters.set("step", String(step + 1));
  if (filter !== "all") parameters.set("filter", filter);
  if (session) parameters.set("session", session);
  return `#${turnId}${parameters.size > 0 ? `?${parameters}` : ""}`;
}

export function writeView(view: View): void {
  clearTimeout(timer);
  timer = window.setTimeout(() => history.replaceState(null, "", toHash(view)), WRITE_DELAY_MS);
}

/** Leaves this view in the browser's history, so that Back returns to it. Call it before the view changes. */
export function rememberView(view: View): void {
  history.replaceState(null, "", toHash(view));
  history.pushState(null, "", toHash(view));
}
