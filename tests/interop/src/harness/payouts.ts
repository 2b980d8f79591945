import assert from "node:assert/strict";
import type { TestContext } from "node:test";
import {
  type Address,
  createKeyPairFromBytes,
  getBase64EncodedWireTransaction,
  getTransactionDecoder,
  signTransaction,
} from "@solana/kit";
import { assertHas, failed, type Json } from "./envelope.js";
import { type Keypair, newKeypair, stranger } from "./keys.js";
import type { SolanaNode } from "./node.js";
import { Project } from "./project.js";
import { FaultyProxy } from "./proxy.js";
import type { Token } from "./token.js";
import { until } from "./until.js";

const PAYEES = 10;
/** What each row pays, in base units. */
const CENT = 10_000;

/** A company that pays ten contractors from a spreadsheet, through a faulty proxy. */
export class Payouts {
  private readonly payees = Array.from({ length: PAYEES }, stranger);

  private constructor(
    private readonly node: SolanaNode,
    private readonly usdc: Token,
    readonly project: Project,
    readonly proxy: FaultyProxy,
  ) {}

  static async set(t: TestContext, node: SolanaNode, usdc: Token): Promise<Payouts> {
    const project = await Project.create(t, node, usdc);
    const proxy = await FaultyProxy.start(t, node.url);
    project.rpcUrl = proxy.url;
    return new Payouts(node, usdc, project, proxy);
  }

  /** Resolves once the node has taken `count` more transactions. The last one's reply is lost. */
  async sends(count: number): Promise<void> {
    const { proxy } = this;
    const last = proxy.sent.length + count;
    const sendsHandled = () => proxy.handled.filter((it) => it === "sendTransaction").length;
    proxy.rule = (_, signature) =>
      signature && proxy.sent.length >= last ? "swallow reply" : "pass";
    await until(`${count} transactions are sent`, () => sendsHandled() >= last);
  }

  /** Imports `rows` rows, with `kill -9` after each of `crashes` transactions. Each is paid once. */
  async paysOnce(rows: number, ...crashes: number[]): Promise<void> {
    const { project, payees } = this;
    const line = (_: unknown, row: number) => `${payees[row % PAYEES] ?? ""},0.01 USDC,INV-${row}`;
    project.write(
      "run.csv",
      ["Recipient,Amount,Reference", ...Array.from({ length: rows }, line)].join("\r\n"),
    );
    // Each row to a new payee holds rent, and the fee budget has room for 48 of those.
    if (rows > 48) await Promise.all(payees.map((it) => this.usdc.set(it, { amount: 0 })));
    const words = ["payments", "import", project.path("run.csv"), "--json"];
    for (const count of crashes) {
      await project.crash(this.sends(count), ...words);
      this.proxy.heal();
    }

    const { status, stdout } = await project.run(...words);
    assert.equal(status, 0, stdout);
    const { result } = JSON.parse(stdout) as { result: Json };
    assertHas(result, { status: "settled", counts: { rows, settled: rows } });
    // A second transfer, were one on its way, has these 31 slots in which to land.
    const [latest = ""] = await project.transactions();
    await until("the last transfer is finalized", () => this.node.isFinalized(latest));
    const balances = await Promise.all(payees.map((it) => this.usdc.balance(it)));
    assert.deepEqual(balances, Array(PAYEES).fill((rows / PAYEES) * CENT));
  }

  /** A treasury pays a batch under its allowance, and nothing past it or once it is revoked. */
  async paysFromATreasury(): Promise<void> {
    const { project, usdc } = this;
    const owner = newKeypair();
    await this.node.setLamports(owner.address, 1_000_000_000);
    await usdc.set(owner.address, { amount: 50_000_000 });
    project.configure("bursar.yaml", `treasury: ${owner.address}\n`);
    const ours = await usdc.balance(project.wallet.address);
    await this.allow(owner, "1 USDC");

    await this.paysOnce(20, 5);
    assert.equal(await usdc.balance(owner.address), 50_000_000 - 20 * CENT);
    assert.equal(await usdc.balance(project.wallet.address), ours);

    const agent = await project.serve();
    const refusal = async (amount: string, recipient: Address = stranger()) => {
      const reply = await agent.pay({ amount, recipient, idempotency_key: amount });
      return failed(reply, "INSUFFICIENT_BALANCE").details.reason;
    };
    assert.equal(await refusal("0.81 USDC"), "allowance_exceeded");
    await this.allow(owner, "0 USDC");
    assert.equal(await refusal("0.01 USDC"), "allowance_revoked");
    await this.matchesTheCluster();
  }

  async matchesTheCluster(): Promise<void> {
    const { status, stdout } = await this.project.run("audit", "verify", "--cluster");
    assert.equal(status, 0, stdout);
  }

  /** Has `owner` sign and send the transaction that Bursar prints. */
  private async allow(owner: Keypair, amount: string): Promise<void> {
    const { stdout } = await this.project.run("wallet", "allowance", amount, "--json");
    const { transaction } = JSON.parse(stdout) as { transaction: string };
    const key = await createKeyPairFromBytes(Uint8Array.from(JSON.parse(owner.file) as number[]));
    const unsigned = getTransactionDecoder().decode(Buffer.from(transaction, "base64"));
    const wire = getBase64EncodedWireTransaction(await signTransaction([key], unsigned));
    const config = { encoding: "base64", preflightCommitment: "confirmed" };
    const signature = await this.node.rpc<string>("sendTransaction", wire, config);
    await until("the allowance is confirmed", async () => {
      return (await this.node.transactions(owner.address)).includes(signature);
    });
  }
}
