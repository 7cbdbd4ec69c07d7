const refusal = (reason) => ({ hookSpecificOutput: { permissionDecision: "deny", permissionDecisionReason: reason } })
const textsOf = (content) => content.filter((part) => part.type === "text").map((part) => part.text)
const note = (content) => ({ customType: "handrail", content, display: false })

export default function (pi) {
  let startGuidance = "" // Kept until the first prompt, which is when the model can be told.
  let lastMessage = ""
  let continued = false

  async function hook(event, ctx, fields) {
    const common = { hook_event_name: event, session_id: ctx.sessionManager.getSessionId(), cwd: ctx.cwd }
    const reply = await ask(event, ctx.cwd, { ...common, ...fields })
    if (reply.systemMessage) ctx.hasUI ? ctx.ui.notify(reply.systemMessage, "warning") : console.error(reply.systemMessage)
    return { ...reply, ...reply.hookSpecificOutput }
  }
  function callOf({ toolName, toolCallId, input }) {
    // Pi drops an `@` from the start of a path.
    const path = typeof input.path === "string" ? { path: input.path.replace(/^@/, "") } : {}
    return { tool_name: toolName, tool_use_id: toolCallId, tool_input: { ...input, ...path } }
  }
  async function start(ctx, source) {
    startGuidance = (await hook("SessionStart", ctx, { source })).additionalContext
  }

  pi.on("session_start", (event, ctx) => start(ctx, ["startup", "new"].includes(event.reason) ? "startup" : "resume"))
  pi.on("session_compact", (_, ctx) => start(ctx, "compact"))
  pi.on("session_before_compact", async (_, ctx) => void (await hook("PreCompact", ctx, {})))
  pi.on("session_shutdown", async (_, ctx) => void (await hook("SessionEnd", ctx, {})))

  let promptGuidance = ""
  pi.on("input", async ({ text }, ctx) => {
    const reply = await hook("UserPromptSubmit", ctx, { prompt: text })
    if (reply.decision === "block") {
      ctx.hasUI ? ctx.ui.notify(reply.reason, "error") : console.error(reply.reason)
      return { action: "handled" }
    }
    promptGuidance = reply.additionalContext
    continued = false
  })
  pi.on("before_agent_start", () => {
    const guidance = [startGuidance, promptGuidance].filter(Boolean).join("\n\n")
    startGuidance = promptGuidance = ""
    if (guidance) return { message: note(guidance) }
  })

  pi.on("tool_call", async (event, ctx) => {
    const reply = await hook("PreToolUse", ctx, callOf(event))
    if (reply.permissionDecision) return { block: true, reason: reply.permissionDecisionReason }
  })
  pi.on("tool_result", async (event, ctx) => {
    const texts = textsOf(event.content)
    const reply = await hook("PostToolUse", ctx, { ...callOf(event), tool_response: texts, is_error: event.isError })
    if (!reply.updatedToolOutput && !reply.additionalContext) return
    const newTexts = [...(reply.updatedToolOutput ?? texts), reply.additionalContext].filter(Boolean)
    const images = event.content.filter((part) => part.type !== "text")
    return { content: [...newTexts.map((text) => ({ type: "text", text })), ...images] }
  })

  pi.on("message_end", ({ message }) => {
    if (message.role === "assistant") lastMessage = textsOf(message.content).join("\n")
  })
  pi.on("agent_before_settle", async (event, ctx) => {
    // A turn that the user aborted, or that failed, must not be made to go on.
    const mustEnd = continued || event.outcome !== "completed"
    const reply = await hook("Stop", ctx, { last_assistant_message: lastMessage, stop_hook_active: mustEnd })
    if (reply.decision !== "block") return
    continued = true
    return { entries: [...event.entries, { type: "custom_message", ...note(reply.reason) }], continue: true }
  })
}
