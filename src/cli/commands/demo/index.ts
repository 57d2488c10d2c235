import { type Command, defineCommand } from "../../command.ts";

export const commands: Command[] = [
  defineCommand({
    name: "demo",
    summary: "Tour the real server with a scripted model, in a throwaway state directory.",
    run: async () => (await import("./tour.ts")).tour(),
  }),
];
