import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import type { TestContext } from "node:test";
import { Agent, type Era, type Launch } from "./client.js";
import { HttpServer } from "./http.js";
import { newKeypair } from "./keys.js";
import type { SolanaNode } from "./node.js";
import { program } from "./programs.js";
import { API_KEY } from "./proxy.js";
import type { Token } from "./token.js";

export const STARTING_LAMPORTS = 10_000_000_000;
export const STARTING_USDC = 100_000_000;
export const ROOMY_POLICY = "limits:\n  - max: 1000 USDC\n  - max: 100 SOL\n";

interface Ended {
  /** `null` if it was killed. */
  status: number | null;
  stdout: string;
}

/** A throwaway project, with its own home, state folder and funded wallet. */
export class Project {
  readonly wallet = newKeypair();
  /** Each `[NAME=]URL`, in order of preference. Read when a process starts. */
  rpcUrl: string | string[];
  private readonly root = mkdtempSync(join(tmpdir(), "bursar-interop-"));
  /** More flags for every process, such as `--ledger`. Read when a process starts. */
  readonly flags: string[] = [];
  /** The value of `--wallet`. Read when a process starts. */
  walletFlag = this.path("wallet.json");
  /** More variables for every process. Read when a process starts. */
  readonly env: Record<string, string> = {};
  private readonly agents: Agent[] = [];
  private readonly servers: HttpServer[] = [];

  private constructor(private readonly node: SolanaNode) {
    this.rpcUrl = node.url;
  }

  static async create(t: TestContext, node: SolanaNode, usdc: Token): Promise<Project> {
    const project = new Project(node);
    t.after(() => project.remove());
    project.write("wallet.json", project.wallet.file);
    project.write("bursar.log", "");
    project.configure("policy.yaml", ROOMY_POLICY);
    await node.setLamports(project.wallet.address, STARTING_LAMPORTS);
    await usdc.set(project.wallet.address, { amount: STARTING_USDC });
    return project;
  }

  /** A path in the folder that holds `project`, `state`, `home` and `wallet.json`. */
  path(name: string): string {
    return join(this.root, name);
  }

  write(name: string, text: string): void {
    mkdirSync(dirname(this.path(name)), { recursive: true });
    writeFileSync(this.path(name), text, { mode: 0o600 });
  }

  /** Writes a file under the project's `.ai`. */
  configure(name: string, text: string): void {
    this.write(join("project/.ai", name), text);
  }

  /** Declares a token under `assets`, with a limit of its own. */
  declare(symbol: string, token: Token): void {
    this.configure("bursar.yaml", `assets:\n  ${symbol}: {mint: "${token.mint}", decimals: 6}\n`);
    this.configure("policy.yaml", `${ROOMY_POLICY}  - max: 1000 ${symbol}\n`);
  }

  /** Starts one more `bursar serve`, through an official client. */
  async serve(era: Era = "2025"): Promise<Agent> {
    const agent = await Agent.connect(era, this.launch(["serve"]));
    this.agents.push(agent);
    return agent;
  }

  /** Starts one more `bursar serve --http`, on a free port. */
  async serveHttp(...flags: string[]): Promise<HttpServer> {
    return this.listen("serve", "--http", "127.0.0.1:0", ...flags);
  }

  /** Starts one more `bursar console`, on a free port. */
  async console(): Promise<HttpServer> {
    return this.listen("console", "127.0.0.1:0");
  }

  private async listen(...words: string[]): Promise<HttpServer> {
    const launch = this.launch(words);
    launch.args.splice(launch.args.indexOf("--log-file"), 2);
    const server = await HttpServer.start(launch, this.path("bursar.log"));
    this.servers.push(server);
    return server;
  }

  /** Issues a bearer token. */
  async token(agent: string): Promise<string> {
    const { status, stdout } = await this.run("token", "issue", "--agent", agent);
    assert.equal(status, 0);
    return stdout.trim();
  }

  /** Runs one of the operator's commands to its end. */
  async run(...words: string[]): Promise<Ended> {
    return this.execute(words);
  }

  /** Runs a command, and gives it `kill -9` when `moment` comes. Fails if it had ended by then. */
  async crash(moment: Promise<unknown>, ...words: string[]): Promise<void> {
    const stop = new AbortController();
    const ended = this.execute(words, stop.signal);
    await Promise.race([moment, ended]).finally(() => {
      stop.abort();
    });
    const { status, stdout } = await ended;
    assert.equal(status, null, stdout);
  }

  private async execute(words: string[], signal?: AbortSignal): Promise<Ended> {
    const { command, args, ...options } = this.launch(words);
    return new Promise((resolve) => {
      const child = execFile(command, args, options, (_error, stdout) => {
        resolve({ status: child.exitCode, stdout });
      });
      signal?.addEventListener("abort", () => child.kill("SIGKILL"));
    });
  }

  private launch(words: string[]): Launch {
    const endpoints = [this.rpcUrl].flat().flatMap((url) => ["--rpc-url", url]);
    const flags = {
      "--network": "localnet",
      "--wallet": this.walletFlag,
      "--project": this.path("project"),
      "--state-dir": this.path("state"),
      "--log-file": this.path("bursar.log"),
      "--log-level": "debug",
    };
    return {
      command: program("BURSAR"),
      args: [...words, ...endpoints, ...Object.entries(flags).flat(), ...this.flags],
      env: { HOME: this.path("home"), ...this.env },
      // As desktop hosts do.
      cwd: "/",
    };
  }

  /** The wallet's transactions, as the node has them. */
  async transactions(): Promise<string[]> {
    return this.node.transactions(this.wallet.address);
  }

  private async remove(): Promise<void> {
    await Promise.all([...this.agents, ...this.servers].map((it) => it.close()));
    const log = readFileSync(this.path("bursar.log"), "utf8");
    if (process.env.INTEROP_LOGS) process.stderr.write(log);
    rmSync(this.root, { recursive: true });
    assert.ok(!log.includes(API_KEY), "the RPC URL's key is in the log");
  }
}
