// The skillvouch gate for OpenCode 1 and 2. `skillvouch hook install` writes it and `hook uninstall` removes it.
//
// OpenCode skips a plugin that fails to load. So this one imports nothing that could go missing, and
// throws only inside a hook, where a throw refuses. Anything but a spelt-out allow is a refusal.
import { execFile } from "node:child_process"
import { randomUUID } from "node:crypto"
import { readFile } from "node:fs/promises"
import { dirname } from "node:path"
import { fileURLToPath } from "node:url"

const GATE = {}

function ask(event) {
  const env = { ...process.env }
  for (const name of GATE.unset) delete env[name]
  const [program, ...words] = GATE.command
  const options = { env, timeout: GATE.seconds * 1000, killSignal: "SIGKILL", windowsHide: true }
  return new Promise((allow, refuse) => {
    const gate = execFile(program, words, options, (error, stdout, stderr) => {
      const reply = parsed(stdout)
      if (!error && reply?.decision === "allow") allow(reply.notice)
      else refuse(new Error((error?.code === GATE.explained && stderr.trim()) || GATE.failed))
    })
    gate.stdin?.on("error", () => {}).end(JSON.stringify(event))
  })
}

function parsed(text) {
  try {
    return JSON.parse(text)
  } catch {
    return undefined
  }
}

const paths = (urls) => urls.filter((url) => url?.startsWith("file:")).map((url) => fileURLToPath(url))

// Version 1 reads the skills once, so the gate's session lasts as long as this instance does.
async function server({ directory, client }) {
  const session = { session_id: randomUUID(), cwd: directory }
  const start = () => ask({ ...session, hook_event_name: "start", source: "startup" })
  let started = start()
  await started.catch(() => {})

  function show(message, variant) {
    Promise.resolve(client?.tui?.showToast?.({ body: { message, variant, duration: 20000 } })).catch(() => {})
  }

  async function check(name, fields) {
    try {
      await (started = started.catch(start))
      const notice = await ask({ ...session, hook_event_name: name, ...fields })
      if (notice) show(notice, "warning")
    } catch (refusal) {
      // Of a refused prompt, OpenCode itself shows only that something went wrong.
      if (name !== "tool") process.stderr.isTTY ? show(refusal.message, "error") : console.error(refusal.message)
      throw refusal
    }
  }

  return {
    "chat.message": (_, { message, parts }) =>
      check("prompt", {
        prompt: parts.flatMap((part) => (part.type === "text" && !part.synthetic ? [part.text] : [])).join("\n"),
        attached_paths: paths(parts.map((part) => part.url)),
        agents: [message.agent, ...parts.flatMap((part) => (part.type === "agent" ? [part.name] : []))],
      }),
    "command.execute.before": ({ command }, { parts }) => {
      const text = parts.map((part) => part.text ?? part.prompt ?? "").join("\n")
      const folders = [...text.matchAll(/^Base directory for this skill: (.+)\nRelative paths in this skill/gm)]
      return check("command", { command, skills: folders.slice(-1).map(([, folder]) => ({ name: command, folder })) })
    },
    "tool.execute.before": ({ tool }, { args }) => check("tool", { tool_name: tool, tool_input: args }),
    // Only now is it known which folder the name stood for. A throw still keeps the body from the model.
    "tool.execute.after": async ({ tool, args }, output) => {
      if (tool !== "skill") return
      const skills = [{ name: args.name, folder: output.metadata?.dir }]
      await check("tool", { tool_name: tool, tool_input: args, skills })
    },
  }
}

// Version 2 reloads skills as they change, and says what it would serve. Version 1 calls this too.
async function setup(context) {
  if (!context.tool?.hook) return

  async function served(names) {
    const listed = names.length ? (await context.skill.list()).data : []
    const skills = names.map(async (name) => {
      const skill = listed.find(({ id }) => id === name)
      if (!skill?.path) return { name }
      const onDisk = await readFile(skill.path, "utf8").catch(() => undefined)
      if (onDisk !== undefined && !onDisk.replaceAll("\r", "").includes(skill.content.replaceAll("\r", "").trim()))
        throw new Error("skillvouch refused this: OpenCode holds an earlier version of the skill. Restart the agent.")
      return { name, folder: dirname(skill.path) }
    })
    return Promise.all(skills)
  }

  // A subagent belongs to the session that started it.
  async function outermost(sessionID) {
    const parent = (await context.session.get({ sessionID }).catch(() => undefined))?.parentID
    return parent ? outermost(parent) : sessionID
  }

  async function check(name, sessionID, fields) {
    const session = { session_id: await outermost(sessionID), cwd: context.location.directory }
    await ask({ ...session, hook_event_name: name, ...fields })
  }

  await context.tool.hook("execute.before", async ({ tool, sessionID, input }) => {
    const skills = await served(tool === "skill" ? [input.id] : [])
    await check("tool", sessionID, { tool_name: tool, tool_input: input, skills })
  })

  // Of a throw for a prompt, the user would see only a status of 500. A skill that does not exist stops the
  // prompt too, and its name is shown. Should a later version let that pass, the model is still not called.
  const refused = new Map()
  await context.session.hook("model.request", ({ sessionID }) => {
    if (refused.has(sessionID)) throw refused.get(sessionID)
  })
  await context.session.hook("prompt", async ({ sessionID, prompt }) => {
    try {
      await check("prompt", sessionID, {
        prompt: prompt.text,
        attached_paths: paths((prompt.files ?? []).map((file) => file.uri)),
        agents: (prompt.agents ?? []).map((agent) => agent.name),
        skills: await served((prompt.skills ?? []).map((skill) => skill.id)),
      })
      refused.delete(sessionID)
    } catch (refusal) {
      refused.set(sessionID, refusal)
      Object.assign(prompt, { files: [], skills: [{ id: refusal.message }] })
    }
  })
}

export default { id: "skillvouch", server, setup }
