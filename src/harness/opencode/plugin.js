// Written by `scope install opencode`, which replaces this file when it is run again.
// It passes opencode's events to `scope hook`, and does what the reply says.

import { execFile } from "node:child_process";

const SCOPE = "scope";
const ORIGIN = SCOPE.match(/[/\\]/) ? "user" : "project";
const TIMEOUT_MS = 15_000;

/**
 * @typedef {object} Reply
 * @property {string} [additionalContext]
 * @property {string} [permissionDecisionReason] Only a denial has one.
 * @property {object} [updatedInput]
 */

/** @type {import("@opencode-ai/plugin").Plugin} */
export const Scope = async ({ directory }) => {
  /** @type {Map<string, string>} The session at the top, for each subagent's. */
  const tops = new Map();
  /** @type {Map<string, Reply>} Each session's latest start, which has its brief. */
  const starts = new Map();

  /**
   * A binary that is missing or fails lets the work go on.
   * @param {string} event
   * @param {string} session
   * @param {object} [fields]
   * @returns {Promise<Reply>}
   */
  const tell = (event, session, fields) => {
    const caller = { session_id: tops.get(session) ?? session, agent_id: session, cwd: directory };
    const args = ["hook", "--harness", "opencode", "--origin", ORIGIN, event];
    return new Promise((resolve) => {
      const hook = execFile(SCOPE, args, { timeout: TIMEOUT_MS, windowsHide: true }, (_, reply) => {
        try {
          resolve(JSON.parse(reply).hookSpecificOutput ?? {});
        } catch {
          resolve({});
        }
      });
      hook.stdin?.on("error", () => {}).end(JSON.stringify({ ...caller, ...fields }));
    });
  };

  return {
    event: async ({ event }) => {
      if (event.type === "session.created") {
        const { id, parentID } = event.properties.info;
        if (parentID) tops.set(id, tops.get(parentID) ?? parentID);
      } else if (event.type === "session.idle") {
        const { sessionID } = event.properties;
        await tell(tops.has(sessionID) ? "subagent-stop" : "stop", sessionID);
      }
    },

    "chat.message": async ({ sessionID }, { parts }) => {
      if (!starts.has(sessionID) && !tops.has(sessionID)) {
        starts.set(sessionID, await tell("session-start", sessionID, { source: "startup" }));
      }
      const { additionalContext: text } = await tell("prompt-submit", sessionID);
      const last = parts.at(-1);
      if (text && last) {
        const { id, messageID } = last;
        parts.push({ id: `${id}s`, sessionID, messageID, type: "text", text, synthetic: true });
      }
    },

    "experimental.chat.system.transform": async ({ sessionID }, { system }) => {
      const brief = starts.get(sessionID ?? "")?.additionalContext;
      if (brief) system.push(brief);
    },

    "experimental.session.compacting": async ({ sessionID }) => {
      await tell("pre-compact", sessionID);
      starts.set(sessionID, await tell("session-start", sessionID, { source: "compact" }));
    },

    "shell.env": async ({ sessionID }, { env }) => {
      if (sessionID) env.OPENCODE_SESSION_ID = tops.get(sessionID) ?? sessionID;
    },

    "tool.execute.before": async ({ tool, sessionID }, { args }) => {
      const reply = await tell("pre-tool-use", sessionID, { tool_name: tool, tool_input: args });
      if (reply.permissionDecisionReason) throw new Error(reply.permissionDecisionReason);
      Object.assign(args, reply.updatedInput);
    },

    "tool.execute.after": async ({ sessionID }, result) => {
      // An MCP tool's result has another shape, and the news can wait for the next.
      if (typeof result?.output !== "string") return;
      const { additionalContext: text } = await tell("post-tool-use", sessionID);
      if (text) result.output += `\n\n${text}`;
    },

    dispose: async () => {
      await Promise.all([...starts.keys()].map((session) => tell("session-end", session)));
    },
  };
};
