import assert from "node:assert/strict";
import { type ChildProcess, execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { TestContext } from "node:test";
import { promisify } from "node:util";
import { type Address, getAddressDecoder } from "@solana/kit";
import { freePort } from "./ports.js";
import { program } from "./programs.js";
import { until } from "./until.js";

/** All that docs/reference/signers.md says a token needs. */
const POLICY = `path "transit/keys/agent" { capabilities = ["read"] }
path "transit/sign/agent" { capabilities = ["update"] }`;

/** A Vault server that has made the transit key `agent`. */
export class Vault {
  /** A token that may only read the key and sign with it. */
  token = "";
  private readonly folder = mkdtempSync(join(tmpdir(), "bursar-vault-"));
  readonly caFile = join(this.folder, "vault-ca.pem");
  private rootToken = "root";
  private unsealKey = "";
  private child?: ChildProcess;

  private constructor(readonly url: string) {}

  /** On disk, so that the key outlasts a restart; or else in memory, behind its own CA. */
  static async create(t: TestContext, scheme: "http" | "https" = "http"): Promise<Vault> {
    const host = `127.0.0.1:${await freePort()}`;
    const vault = new Vault(`${scheme}://${host}`);
    t.after(async () => {
      await vault.stop();
      rmSync(vault.folder, { recursive: true });
    });
    await (scheme === "http" ? vault.initialize(host) : vault.startWithTls(host));
    await until("Vault is active", () => vault.succeeds("secrets enable transit"));
    await vault.run("write transit/keys/agent type=ed25519");
    await vault.allow("transit");
    vault.token = await vault.run("token create -policy=bursar -field=token");
    return vault;
  }

  /** Has the policy `bursar` cover the key in the engine at `mount`. */
  async allow(mount: string): Promise<void> {
    writeFileSync(join(this.folder, "policy.hcl"), POLICY.replaceAll("transit", mount));
    await this.run("policy write bursar policy.hcl");
  }

  /** The address of the key's latest version. */
  async address(): Promise<Address> {
    const { data } = JSON.parse(await this.run("read -format=json transit/keys/agent")) as {
      data: { latest_version: number; keys: Record<number, { public_key: string }> };
    };
    const key = data.keys[data.latest_version];
    assert.ok(key);
    return getAddressDecoder().decode(Buffer.from(key.public_key, "base64"));
  }

  /** Starts the server, which is sealed. */
  async start(): Promise<void> {
    this.spawn("-config=config.json");
    const answers = (): Promise<boolean> =>
      fetch(`${this.url}/v1/sys/seal-status`).then(
        ({ ok }) => ok,
        () => false,
      );
    await until("Vault listens", answers);
  }

  async unseal(): Promise<void> {
    await this.run(`operator unseal ${this.unsealKey}`);
  }

  async stop(): Promise<void> {
    const { child } = this;
    if (child?.kill("SIGKILL")) await once(child, "exit");
    this.child = undefined;
  }

  /** A paused server accepts connections, and answers none. */
  signal(name: "SIGSTOP" | "SIGCONT"): void {
    assert.ok(this.child?.kill(name));
  }

  /** Runs Vault's own command line, as root. */
  async run(command: string): Promise<string> {
    const env = {
      HOME: this.folder,
      VAULT_ADDR: this.url,
      VAULT_TOKEN: this.rootToken,
      ...(this.url.startsWith("https") && { VAULT_CACERT: this.caFile }),
    };
    const options = { cwd: this.folder, env };
    return (await promisify(execFile)(program("VAULT"), command.split(" "), options)).stdout.trim();
  }

  private async succeeds(command: string): Promise<boolean> {
    return this.run(command).then(
      () => true,
      () => false,
    );
  }

  private async initialize(address: string): Promise<void> {
    const config = {
      storage: { file: { path: "data" } },
      listener: { tcp: { address, tls_disable: true } },
      disable_mlock: true,
    };
    writeFileSync(join(this.folder, "config.json"), JSON.stringify(config));
    await this.start();
    const made = await this.run("operator init -key-shares=1 -key-threshold=1 -format=json");
    const keys = JSON.parse(made) as { root_token: string; unseal_keys_hex: [string] };
    [this.rootToken, this.unsealKey] = [keys.root_token, keys.unseal_keys_hex[0]];
    await this.unseal();
  }

  private async startWithTls(address: string): Promise<void> {
    this.spawn(
      "-dev-tls",
      `-dev-tls-cert-dir=${this.folder}`,
      `-dev-listen-address=${address}`,
      `-dev-root-token-id=${this.rootToken}`,
      "-dev-no-store-token",
    );
    await until("Vault listens", () => this.succeeds("status"));
  }

  private spawn(...flags: string[]): void {
    const options = { cwd: this.folder, env: { HOME: this.folder }, stdio: "ignore" } as const;
    this.child = spawn(program("VAULT"), ["server", ...flags], options);
  }
}
