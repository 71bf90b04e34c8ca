// The TypeScript SDK's client, driven by one JSON line for each request. It answers in kind.
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");
const { StreamableHTTPClientTransport } = require("@modelcontextprotocol/sdk/client/streamableHttp.js");
const { DEFAULT_REQUEST_TIMEOUT_MSEC } = require("@modelcontextprotocol/sdk/shared/protocol.js");
const { ElicitRequestSchema } = require("@modelcontextprotocol/sdk/types.js");
const { createInterface } = require("node:readline");

async function main({ command, url, token, prompts }) {
  const capabilities = prompts ? { elicitation: {} } : {};
  const client = new Client({ name: "test", version: "1" }, { capabilities });
  const asked = [];
  let person = {};
  if (prompts) {
    client.setRequestHandler(ElicitRequestSchema, async (request) => {
      asked.push(request.params.message);
      if (!person.answer) await new Promise(() => {});
      return person.answer;
    });
  }
  const requestInit = { headers: { Authorization: `Bearer ${token}` } };
  await client.connect(
    url
      ? new StreamableHTTPClientTransport(new URL(url), { requestInit })
      : new StdioClientTransport({ command: command[0], args: command.slice(1), env: process.env }),
  );
  for await (const line of createInterface({ input: process.stdin })) {
    const { name, args, timeout, ...rest } = JSON.parse(line);
    const progress = [];
    const options = { timeout, resetTimeoutOnProgress: true };
    if (rest.progress) options.onprogress = (report) => progress.push(report);
    person = rest;
    const sent = name ? client.callTool({ name, arguments: args }, undefined, options) : client.listTools();
    const result = await sent.catch((error) => ({ error: error.message }));
    const defaultTimeout = DEFAULT_REQUEST_TIMEOUT_MSEC / 1000;
    console.log(JSON.stringify({ ...result, asked: asked.splice(0), progress, defaultTimeout }));
  }
  await client.close();
}

main(JSON.parse(process.argv[2]));
