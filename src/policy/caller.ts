import type { Authority } from "./authority.ts";

/** The project that a connection works in. `folder` is known only when it was found from a git repository. */
export type Project = { name: string; folder?: string };

/** The client at the other end of a connection. It comes from the token and the owner's flags, never from a request. */
export type Caller = {
  clientId: string;
  /** The name of the client's token, unless that is the default token. */
  clientName?: string;
  authority: Authority;
  /** The size that a result's text must fit. */
  resultBytes: number;
  /** How long a request may wait for a turn before it is answered as pending. Zero means without limit. */
  waitSeconds: number;
  /** Resolves to the connection's project, if it has one. It may first have to ask the client for its roots. */
  findProject(): Promise<Project | undefined>;
};
