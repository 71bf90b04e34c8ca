// The official client. It reads each run's parameters from a line, and prints what it then holds.
const { HttpAgent } = require("@ag-ui/client");
const readline = require("node:readline");

async function main() {
  const agent = new HttpAgent({ url: "" });
  for await (const line of readline.createInterface({ input: process.stdin })) {
    const { url, token, say, answer } = JSON.parse(line);
    Object.assign(agent, { url, headers: { Authorization: `Bearer ${token}` } });
    if (say) agent.addMessage({ id: crypto.randomUUID(), role: "user", content: say });
    const resume = agent.pendingInterrupts.map(({ id }) => {
      return { interruptId: id, status: "resolved", payload: answer };
    });
    await agent.runAgent({ resume });
    console.log(JSON.stringify({ messages: agent.messages, interrupts: agent.pendingInterrupts }));
  }
}

main();
