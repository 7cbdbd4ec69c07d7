// Handrail's plugin for this agent. It passes events to Handrail and does what the reply says.
// Written by `handrail install`.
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
    const head = ["1", SETUP.host, event, directory, ...variables].join("\0")
    const socket = connect({ path: `${client.sockets}/${name}` })
    const late = setTimeout(() => socket.destroy(new Error("late")), SETUP.timeout * 1000)
    const chunks = []
    socket.setTimeout(SILENCE_MS, () => socket.destroy(new Error("silent")))
    const lengths = `${Buffer.byteLength(head)} ${Buffer.byteLength(payload)}`
    socket.on("connect", () => socket.write(`${lengths}\n${head}${payload}`))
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
    const argv = [...words, SETUP.host, event, SETUP.events[event]]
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

// Sends an event to Handrail and returns the reply. The host's part of this file defines `refusal`.
async function ask(event, directory, body) {
  if (!SETUP.events[event]) return {}
  const env = { ...process.env, ...SETUP.env }
  try {
    const request = [event, directory, env, JSON.stringify(body)]
    const client = findClient()
    const reply = client
      ? askEngine(client, ...request).catch(() => askClient(client.argv, ...request))
      : askClient(["handrail", "hook"], ...request)
    return JSON.parse((await reply) || "{}")
  } catch (error) {
    if (error.code === "ENOENT" && error.path === "handrail") return SETUP.absent[event] ?? {}
    return SETUP.events[event] === "before_tool" ? refusal(`${SETUP.failed}\n${error.message}`) : {}
  }
}

