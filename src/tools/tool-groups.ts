/** The names that stand for several built-in tools in `tools expose`, `tools hide` and `init --expose`. */
export const TOOL_GROUPS = {
  memory: ["memory_append", "memory_search", "memory_get", "memory_browse"],
  agents: ["agent_ask", "session_read", "session_search"],
  files: ["file_read", "file_search"],
};
