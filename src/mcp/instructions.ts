export const INSTRUCTIONS = `A durable agent to consult, and the tools and memory that the owner shares among their clients.
Start: call prompt_send with only a prompt. The result holds the answer and a session_id. The agent sees none of your conversation or files, so put what it needs in the prompt.
Continue: call prompt_send with that session_id, at any later time and from any client. A session runs one turn at a time.
Cancel: call prompt_cancel with the session_id while your prompt_send is running.
If a call timed out or you lost an id, sessions_list and session_get show what was said.
Call tools_list to see what else the owner exposes, such as memory_search and memory_append, and run those with tool_call. Nothing here asks for approval: what would need it is refused at once.`;
