import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { after } from "node:test";
import type { Address } from "@solana/kit";
import { program } from "./programs.js";
import { until } from "./until.js";

/** Surfpool finalizes 31 slots behind, and has no finalized block to offer before this one. */
const FIRST_USABLE_SLOT = 33;
/** Surfpool may list a transaction that expired under this signature. */
const NO_SIGNATURE = "1".repeat(64);
const CONFIRMED = { commitment: "confirmed" };

export interface Tokens {
  amount?: number;
  state?: "frozen";
}

/** An offline Surfpool node. Tests learn from it what was paid, never from Bursar. */
export class SolanaNode {
  constructor(readonly url: string) {}

  /** Starts a node for the tests of this file. A blockhash lives 150 slots. */
  static async start(slotMs = 200): Promise<SolanaNode> {
    const child = spawn(program("SURFNODE"), [String(slotMs)], {
      stdio: ["pipe", "pipe", "inherit"],
    });
    after(() => child.kill("SIGKILL"));
    const [line] = (await Promise.race([
      once(createInterface(child.stdout), "line"),
      once(child, "exit").then(() => Promise.reject(new Error("surfnode did not start"))),
    ])) as [string];
    const node = new SolanaNode((JSON.parse(line) as { rpc: string }).rpc);
    await until("the node has a finalized block", async () => {
      const slot = await node.rpc<number>("getSlot", CONFIRMED).catch(() => 0);
      return slot >= FIRST_USABLE_SLOT;
    });
    return node;
  }

  async rpc<T>(method: string, ...params: unknown[]): Promise<T> {
    const response = await fetch(this.url, {
      method: "POST",
      headers: { "content-type": "application/json" },
      body: JSON.stringify({ jsonrpc: "2.0", id: 1, method, params }),
    });
    const reply = (await response.json()) as { result: T; error?: unknown };
    if (reply.error) throw new Error(`${method}: ${JSON.stringify(reply.error)}`);
    return reply.result;
  }

  async lamports(address: Address): Promise<number> {
    return (await this.rpc<{ value: number }>("getBalance", address, CONFIRMED)).value;
  }

  async setLamports(address: Address, lamports: number): Promise<void> {
    await this.rpc("surfnet_setAccount", address, { lamports });
  }

  /** Makes `mint` an account of `program` that holds `data`. */
  async createMint(mint: Address, program: Address, data: Buffer): Promise<void> {
    const account = { lamports: await this.rentFor(data.length), owner: program };
    await this.rpc("surfnet_setAccount", mint, { ...account, data: data.toString("hex") });
  }

  /** Creates or changes the associated token account of `owner`. */
  async setTokens(owner: Address, mint: Address, program: Address, update: Tokens): Promise<void> {
    await this.rpc("surfnet_setTokenAccount", owner, mint, update, program);
  }

  async rentFor(bytes: number): Promise<number> {
    return this.rpc("getMinimumBalanceForRentExemption", bytes);
  }

  /** An account's data, or undefined if there is no account. */
  async data(address: Address): Promise<Buffer | undefined> {
    const { value } = await this.rpc<{ value: { data: [string] } | null }>(
      "getAccountInfo",
      address,
      { ...CONFIRMED, encoding: "base64" },
    );
    return value ? Buffer.from(value.data[0], "base64") : undefined;
  }

  async finalizedHeight(): Promise<number> {
    return this.rpc("getBlockHeight", { commitment: "finalized" });
  }

  /** Waits until no transaction that has been signed so far can land. */
  async outliveBlockhashes(): Promise<void> {
    const { value } = await this.rpc<{ value: { lastValidBlockHeight: number } }>(
      "getLatestBlockhash",
      CONFIRMED,
    );
    await until("the latest blockhash expires", async () => {
      return (await this.finalizedHeight()) > value.lastValidBlockHeight + 1;
    });
  }

  async isFinalized(signature: string): Promise<boolean> {
    const { value } = await this.rpc<{ value: ({ confirmationStatus: string } | null)[] }>(
      "getSignatureStatuses",
      [signature],
      { searchTransactionHistory: true },
    );
    return value[0]?.confirmationStatus === "finalized";
  }

  /** The signature of every transaction that names `address` and landed, failed ones included. */
  async transactions(address: Address): Promise<string[]> {
    const history = await this.rpc<{ signature: string }[]>(
      "getSignaturesForAddress",
      address,
      CONFIRMED,
    );
    return history.map((entry) => entry.signature).filter((found) => found !== NO_SIGNATURE);
  }
}
