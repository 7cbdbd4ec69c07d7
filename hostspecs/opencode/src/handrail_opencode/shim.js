// Handrail's plugin for OpenCode. It passes events to Handrail and does what the reply says.
// Written by `handrail install`. OpenCode drops a plugin that exports anything but functions.
import { spawn } from "node:child_process"
import { existsSync, lstatSync, readFileSync, readlinkSync } from "node:fs"
import { connect } from "node:net"
import { homedir } from "node:os"

const SETUP = {}

const PLACES = ["HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"]
const SILENCE_MS = 4000 // A working engine sends dots.

function findClient() {
  const data = process.env.XDG_DATA_HOME || `${homedir()}/.local/share`
  const usual = [data, `${homedir()}/Library/Application Support`, process.env.LOCALAPPDATA]
  const folders = usual.filter(Boolean).map((folder) => `${folder}/handrail/client`)
  const folder = SETUP.client ?? folders.find((each) => existsSync(`${each}/hook`))
  return folder && JSON.parse(readFileSync(`${folder}/client.json`, "utf8"))
}

// The socket's name is worked out as in the Python client.
const shortHash = (key) => (BigInt(`0x${Buffer.from(key).toString("hex")}`) % 0xc6a4a7935bd1n).toString(16)

function fileSystemView() {
  const link = "/proc/self/ns/mnt"
  const root = lstatSync("/", { bigint: true })
  return `${existsSync(link) ? readlinkSync(link) : ""} ${root.dev} ${root.ino}`
}

function askEngine(client, event, directory, env, payload) {
  return new Promise((resolve, reject) => {
    const folder = lstatSync(client.sockets)
    if (env.HANDRAIL_ENGINE === "off" || folder.uid !== process.getuid() || folder.mode & 0o077)
      throw new Error("no engine")
    const key = [client.installation, ...PLACES.map((n) => env[n] ?? "")].join("\0")
    const name = `${shortHash(key)}-${shortHash(fileSystemView())}`
    const variables = Object.entries(env).map((pair) => pair.join("="))
    const head = ["1", "opencode", event, directory, ...variables].join("\0")
    const socket = connect({ path: `${client.sockets}/${name}`, allowHalfOpen: true })
    const late = setTimeout(() => socket.destroy(new Error("late")), SETUP.timeout * 1000)
    const chunks = []
    socket.setTimeout(SILENCE_MS, () => socket.destroy(new Error("silent")))
    socket.on("connect", () => socket.end(`${Buffer.byteLength(head)}\n${head}${payload}`))
    socket.on("data", (chunk) => chunks.push(chunk)).on("error", reject)
    socket.on("end", () => socket.destroy())
    socket.on("close", () => {
      clearTimeout(late)
      const [status, stdout, ...rest] = String(Buffer.concat(chunks)).replace(/^\.+/, "").split("\0")
      status === "0" && rest.length === 2 ? resolve(stdout) : reject(new Error("no reply"))
    })
  })
}

// The client starts the engine, or decides without one.
function askClient([program, ...words], event, directory, env, payload) {
  return new Promise((resolve, reject) => {
    const argv = [...words, "opencode", event, SETUP.events[event]]
    const child = spawn(program, argv, { cwd: directory, env, windowsHide: true })
    const late = setTimeout(() => {
      child.kill("SIGKILL")
      reject(new Error(`No answer came in ${SETUP.timeout} seconds.`))
    }, SETUP.timeout * 1000)
    const [out, err] = [[], []]
    child.stdout.on("data", (chunk) => out.push(chunk))
    child.stderr.on("data", (chunk) => err.push(chunk))
    child.stdin.on("error", () => {}).end(payload)
    child.on("error", (error) => (clearTimeout(late), reject(error)))
    child.on("close", (status) => {
      clearTimeout(late)
      status === 0 ? resolve(String(Buffer.concat(out))) : reject(new Error(Buffer.concat(err)))
    })
  })
}

async function ask(event, directory, body) {
  if (!SETUP.events[event]) return {}
  const env = { ...process.env, ...SETUP.env }
  try {
    const request = [event, directory, env, JSON.stringify({ ...body, directory })]
    const client = findClient()
    const reply = client
      ? askEngine(client, ...request).catch(() => askClient(client.argv, ...request))
      : askClient(["handrail", "hook"], ...request)
    return JSON.parse((await reply) || "{}")
  } catch (error) {
    if (error.code === "ENOENT" && error.path === "handrail") return SETUP.absent[event] ?? {}
    return SETUP.events[event] === "before_tool" ? { refuse: `${SETUP.failed}\n${error.message}` } : {}
  }
}

export const Handrail = async ({ client, directory }) => {
  const sessions = new Map()
  const session = (id) => sessions.get(id) ?? sessions.set(id, {}).get(id)
  const running = new Map() // The calls that were let through and have not ended, by their id.
  let servers = []

  async function hook(event, input, output) {
    const { started, notices, ...known } = session(input.sessionID)
    const reply = await ask(event, directory, { input, output, servers, session: known })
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
