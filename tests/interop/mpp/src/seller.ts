// The official MPP seller, over HTTP and as an MCP tool. Its argument has its terms, and it prints
// its port.

import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { CallToolRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { createKeyPairSignerFromBytes } from "@solana/kit";
import { solana } from "@solana/mpp/server";
import { Mppx, Transport } from "mppx/server";

interface Terms {
  rpc: string;
  mint: string;
  recipient: string;
  feePayer: number[];
  price: number;
}

const terms = JSON.parse(process.argv[2] ?? "") as Terms;
const signer = await createKeyPairSignerFromBytes(Uint8Array.from(terms.feePayer));
const shared = { secretKey: randomBytes(32).toString("hex"), realm: "reports" };
const amount = String(terms.price);
const token = { currency: terms.mint, decimals: 6 };
let reports = 0;

function method(options: Partial<Parameters<typeof solana.charge>[0]>) {
  return solana.charge({
    recipient: terms.recipient,
    network: "localnet",
    rpcUrl: terms.rpc,
    ...options,
  });
}

function route(
  options: Parameters<typeof method>[0],
  more: { externalId?: string; expires?: string } = {},
) {
  const mppx = Mppx.create({ ...shared, methods: [method(options)] });
  const request = { amount, currency: options.currency ?? "sol", description: "A café report" };
  return Mppx.toNodeListener(mppx.charge({ ...request, ...more }));
}

const routes = new Map([
  ["/report", route({ ...token, signer })],
  ["/order", route({ ...token, signer }, { externalId: "order-7" })],
  ["/own-fee", route(token)],
  ["/sol", route({})],
  ["/sponsored-sol", route({ signer })],
  ["/split", route({ ...token, splits: [{ recipient: signer.address, amount: "1" }] })],
]);

const tools = Mppx.create({
  ...shared,
  methods: [method({ ...token, signer })],
  transport: Transport.mcpSdk(),
});

async function serveTool(request: IncomingMessage, response: ServerResponse): Promise<void> {
  const { server } = new McpServer(
    { name: "reports", version: "1" },
    { capabilities: { tools: {} } },
  );
  server.setRequestHandler(CallToolRequestSchema, async (_call, { _meta }) => {
    const sale = await tools.charge({ amount, currency: terms.mint })({ _meta });
    if (sale.status === 402) throw sale.challenge;
    return sale.withReceipt({ content: [{ type: "text", text: `{"report":${++reports}}` }] });
  });
  const transport = new StreamableHTTPServerTransport({});
  await server.connect(transport);
  await transport.handleRequest(request, response);
}

async function serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
  const brief = () =>
    route({ ...token, signer }, { expires: new Date(Date.now() + 5000).toISOString() });
  const paywall = request.url === "/brief" ? brief() : routes.get(request.url ?? "");
  if (!paywall) return serveTool(request, response);
  if ((await paywall(request, response)).status === 402) return;
  response.setHeader("content-type", "application/json").end(`{"report":${++reports}}`);
}

const server = createServer((request, response) => {
  serve(request, response).catch(() => response.writeHead(500).end());
});
await once(server.listen(0, "127.0.0.1"), "listening");
console.log((server.address() as AddressInfo).port);
