import { type Command, command } from "../../command.ts";

export const commands: Command[] = [
  command({
    name: "demo",
    summary: "Tour the real server with a scripted model, in a throwaway state directory.",
    run: async () => (await import("./tour.ts")).tour(),
  }),
];
