const refusal = (reason) => ({ refuse: reason })

// OpenCode drops a plugin that exports anything but functions.
export const Handrail = async ({ client, directory }) => {
  const sessions = new Map()
  const session = (id) => sessions.get(id) ?? sessions.set(id, {}).get(id)
  const running = new Map() // The calls that were let through and have not ended, by their id.
  let servers = []

  async function hook(event, input, output) {
    const { started, notices, ...known } = session(input.sessionID)
    const reply = await ask(event, directory, { input, output, servers, session: known, directory })
    if (reply.toast) client.tui.showToast({ body: { message: reply.toast, variant: "warning" } }).catch(() => {})
    if (reply.refuse) throw new Error(reply.refuse)
    Object.assign(output, reply.output)
    return reply
  }
  // A resumed session is never announced, so each one starts when it is first seen.
  const start = (sessionID) => (session(sessionID).started ??= hook("session.created", { sessionID }, {}))

  // OpenCode calls no hook after a failed tool. Its notice goes into the next request to the model.
  function reportFailure({ callID, sessionID, state }) {
    const input = running.get(callID)
    if (!running.delete(callID)) return
    const notices = (session(sessionID).notices ??= [])
    notices.push(hook("tool.execute.after", input, { error: String(state.error) }))
  }

  return {
    config: async (config) => void (servers = Object.keys(config.mcp ?? {})),
    "tool.execute.before": async (input, output) => {
      await hook("tool.execute.before", input, output)
      running.set(input.callID, { ...input, args: output.args })
    },
    "tool.execute.after": async (input, output) => {
      running.delete(input.callID)
      await hook("tool.execute.after", input, output ?? {})
    },
    "chat.message": async (input, output) => {
      await start(input.sessionID)
      const { context: text } = await hook("chat.message", input, output)
      const { id: messageID, sessionID } = output.message
      const id = `${output.parts.at(-1)?.id ?? "prt_"}h`
      if (text) output.parts.push({ id, messageID, sessionID, type: "text", text, synthetic: true })
    },
    "experimental.chat.system.transform": async ({ sessionID }, output) => {
      const { context } = sessionID ? await start(sessionID) : {}
      if (context) output.system.push(context)
      for (const notice of await Promise.all(session(sessionID).notices?.splice(0) ?? []))
        if (notice.context) output.system.push(notice.context)
    },
    "experimental.session.compacting": async (input, output) => {
      const { context } = await hook("experimental.session.compacting", input, output)
      if (context) output.context.push(context)
    },
    "experimental.text.complete": async ({ sessionID }, { text }) => void (session(sessionID).said = text),
    event: async ({ event: { type, properties } }) => {
      const { sessionID, info, part } = properties ?? {}
      if (type === "message.part.updated" && part.state?.status === "error") reportFailure(part)
      if (type === "session.created") session(sessionID).parent = info.parentID
      if (type === "session.compacted") Object.assign(session(sessionID), { started: null, compacted: true })
      if (type === "session.error") session(sessionID).continued = true
      if (type === "session.deleted") sessions.delete(sessionID)
      if (type !== "session.idle") return
      const { prompt: text } = await hook(type, { sessionID }, {})
      session(sessionID).continued = Boolean(text)
      const request = { path: { id: sessionID }, body: { parts: [{ type: "text", text }] } }
      if (text) client.session.prompt(request).catch(() => {})
    },
  }
}
