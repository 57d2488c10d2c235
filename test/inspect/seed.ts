const CALL = [
  ["xstate.done.actor.model", "running.next"],
  ["xstate.done.actor.model", "running.gate", "lookup"],
  ["xstate.done.actor.gate", "running.tool", "lookup"],
  ["result", "running.next"],
  ["result", "running.fitting"],
  ["xstate.done.actor.fit", "running.model"],
];

/** Fills an empty store with answered turns, each in a session `mcp_<its id>`, far quicker than they could be run. */
export function seedTurns(store, count: number, calls = 1) {
  const path = [
    ["prompt", "running.fitting"],
    ["xstate.done.actor.fit", "running.model"],
    ...Array(calls).fill(CALL).flat(),
    ["xstate.done.actor.model", "running.settling"],
    ["xstate.done.actor.settle", "running.committing"],
    ["commit", "done", null, "answered"],
  ];
  store.run(
    `WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?)
     INSERT INTO sessions (id, title, agent, source, created_at, updated_at)
     SELECT 'mcp_' || i, 'Prompt ' || i, 'main', 'mcp', 0, 0 FROM n`,
    count,
  );
  store.run(
    `INSERT INTO turns (session_id, status, process, client_id, authority, started_at, finished_at, input_tokens)
     SELECT id, 'answered', 'gone', 'c', '{}', 0, ?, 900 FROM sessions ORDER BY rowid`,
    path.length - 1,
  );
  store.run("UPDATE turns SET model = 'local/test', requested_at = 0");
  store.run(
    `INSERT INTO transitions (turn_id, time, event, state, tool, reason)
     SELECT turns.id, key, value ->> 0, value ->> 1, value ->> 2, value ->> 3
     FROM turns, json_each(?) ORDER BY turns.id, key`,
    JSON.stringify(path),
  );
}
