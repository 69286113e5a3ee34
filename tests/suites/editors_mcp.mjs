// A tool server as an editor would name one, on the official MCP SDK.

import { createRequire } from "node:module";

const load = createRequire(`${process.argv[2]}/`);
/** @type {typeof import("@modelcontextprotocol/server")} */
const { McpServer } = load("@modelcontextprotocol/server");
const { StdioServerTransport } = load("@modelcontextprotocol/server/stdio");

const server = new McpServer({ name: "tracker", version: "1.0.0" });
server.registerTool("ticket", { description: "The ticket that is being worked on" }, () => ({
  content: [{ type: "text", text: `The ticket is ${process.env.TICKET}` }],
}));
await server.connect(new StdioServerTransport());
