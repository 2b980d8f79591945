import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { TestContext } from "node:test";
import { Agent, type Launch } from "./client.js";
import type { Envelope, Json } from "./envelope.js";
import { HttpServer } from "./http.js";
import { type Keypair, newKeypair } from "./keys.js";
import type { SolanaNode } from "./node.js";
import { PASSWORD } from "./postgres.js";
import { program } from "./programs.js";
import { ROOMY_POLICY, STARTING_LAMPORTS, STARTING_USDC } from "./project.js";
import type { Token } from "./token.js";

export interface Outcome {
  status: number | null;
  stdout: string;
  stderr: string;
}

export async function fundedWallet(node: SolanaNode, usdc: Token): Promise<Keypair> {
  const wallet = newKeypair();
  await node.setLamports(wallet.address, STARTING_LAMPORTS);
  await usdc.set(wallet.address, { amount: STARTING_USDC });
  return wallet;
}

/**
 * One machine of a fleet. It shares no folder with another, only a wallet and maybe a database.
 * The database's password fails the test if it is in a command's output, or in the log at `trace`.
 */
export class Machine {
  /** The value of `BURSAR_LEDGER`, where empty is unset. Read when a process starts. */
  ledger = "";
  /** More variables. Read when a process starts. */
  readonly env: Record<string, string> = {};
  private readonly root = mkdtempSync(join(tmpdir(), "bursar-machine-"));
  private readonly running: (Agent | HttpServer)[] = [];

  constructor(t: TestContext, wallet: Keypair, rpcUrl: string) {
    t.after(() => this.remove());
    mkdirSync(this.path("project/.ai"), { recursive: true });
    writeFileSync(this.path("project/wallet.json"), wallet.file, { mode: 0o600 });
    writeFileSync(this.path("bursar.log"), "");
    const rpc = [{ url: rpcUrl, timeout: "1m" }];
    const settings = { network: "localnet", wallet: "wallet.json", rpc };
    this.configure("bursar.yaml", JSON.stringify(settings));
    this.configure("policy.yaml", ROOMY_POLICY);
  }

  path(name: string): string {
    return join(this.root, name);
  }

  configure(name: string, text: string): void {
    writeFileSync(this.path(join("project/.ai", name)), text);
  }

  /** Starts a server on stdio. */
  async serve(...flags: string[]): Promise<Agent> {
    const agent = await Agent.connect("2025", this.launch("serve", ...flags));
    this.running.push(agent);
    return agent;
  }

  async serveHttp(): Promise<HttpServer> {
    const launch = this.launch("serve", "--http", "127.0.0.1:0");
    launch.env.BURSAR_LOG_FILE = "";
    const server = await HttpServer.start(launch, this.path("bursar.log"));
    this.running.push(server);
    return server;
  }

  async run(...words: string[]): Promise<Outcome> {
    const { command, args, ...options } = this.launch(...words);
    const outcome = await new Promise<Outcome>((resolve) => {
      const child = execFile(command, args, options, (_error, stdout, stderr) => {
        resolve({ status: child.exitCode, stdout, stderr });
      });
    });
    assert.ok(!JSON.stringify(outcome).includes(PASSWORD), JSON.stringify(outcome));
    return outcome;
  }

  /** Runs a command that must succeed, and gives what it prints. */
  async must(...words: string[]): Promise<string> {
    const { status, stdout, stderr } = await this.run(...words);
    assert.equal(status, 0, stdout + stderr);
    return stdout.trim();
  }

  /** Pays in a process of its own. */
  async pay(payment: Json): Promise<Envelope> {
    const { stdout } = await this.run("call", "x402_pay", JSON.stringify(payment));
    return JSON.parse(stdout) as Envelope;
  }

  private launch(...words: string[]): Launch {
    const env = {
      HOME: this.path("home"),
      BURSAR_PROJECT: this.path("project"),
      BURSAR_STATE_DIR: this.path("state"),
      BURSAR_LEDGER: this.ledger,
      BURSAR_LOG_FILE: this.path("bursar.log"),
      BURSAR_LOG_LEVEL: "trace",
      ...this.env,
    };
    return { command: program("BURSAR"), args: words, env, cwd: "/" };
  }

  private async remove(): Promise<void> {
    await Promise.all(this.running.map((it) => it.close()));
    const log = readFileSync(this.path("bursar.log"), "utf8");
    if (process.env.INTEROP_LOGS) process.stderr.write(log);
    rmSync(this.root, { recursive: true });
    assert.ok(!log.includes(PASSWORD), "the database's password is in the log");
  }
}
