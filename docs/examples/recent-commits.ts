// Tells any client what changed lately in the repositories named here, and in no others.
const REPOSITORIES: Record<string, string> = {
  website: `${process.env.HOME}/code/website`,
};

type Context = { spawn(argv: string[], options: { cwd?: string }): Promise<{ exitCode: number; stdout: string }> };

export default {
  name: "recent_commits",
  description: "List the latest commits of one of the owner's repositories.",
  inputSchema: {
    type: "object",
    properties: {
      repository: { enum: Object.keys(REPOSITORIES) },
      count: { type: "integer", minimum: 1, maximum: 50 },
    },
    required: ["repository"],
    additionalProperties: false,
  },
  // It runs git, but the caller chooses neither the command nor a path: all that they gain is a reply.
  capability: "reply",
  readOnly: true,
  async execute({ repository, count = 10 }: { repository: string; count?: number }, ctx: Context) {
    const git = await ctx.spawn(["git", "log", `-${count}`, "--format=%as %s"], { cwd: REPOSITORIES[repository] });
    if (git.exitCode === 0) return git.stdout;
    return { content: [{ type: "text", text: `${repository} has no history to show.` }], isError: true };
  },
};
