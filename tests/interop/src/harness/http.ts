import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { Agent, type Era, type Launch } from "./client.js";

/** A running `bursar serve --http` or `bursar console`. A `Project` starts one, and stops it with the test. */
export class HttpServer {
  private readonly agents: Agent[] = [];

  private constructor(
    /** The endpoint, `/mcp` included, or the console's first page. */
    readonly url: string,
    private readonly child: ChildProcess,
    private readonly ended: Promise<unknown>,
  ) {}

  /** Reads the address from the server's log, which it copies to the end of `logFile`. */
  static async start({ command, args, ...options }: Launch, logFile: string): Promise<HttpServer> {
    const child = spawn(command, args, { ...options, stdio: ["ignore", "ignore", "pipe"] });
    const ended = once(child, "close");
    const url = await new Promise<string>((resolve, reject) => {
      let last = "";
      createInterface(child.stderr).on("line", (line) => {
        last = line;
        appendFileSync(logFile, `${line}\n`);
        const found = /serving (?:MCP over HTTP|the console).* url="?([^\s"]+)/.exec(line)?.[1];
        if (found) resolve(found);
      });
      ended.then(() => {
        reject(new Error(`The server did not start: ${last}`));
      }, reject);
    });
    return new HttpServer(url, child, ended);
  }

  /** Connects an official client as the agent that `token` was issued to. */
  async connect(token: string, era: Era = "2025"): Promise<Agent> {
    const agent = await Agent.reach(era, this.url, token);
    this.agents.push(agent);
    return agent;
  }

  /** Sends a signal, by default `kill -9`. Gives the exit status once the process is gone. */
  async kill(signal: NodeJS.Signals = "SIGKILL"): Promise<number | null> {
    this.child.kill(signal);
    await this.ended;
    return this.child.exitCode;
  }

  async close(): Promise<void> {
    await Promise.all(this.agents.map((agent) => agent.close()));
    await this.kill();
  }
}
