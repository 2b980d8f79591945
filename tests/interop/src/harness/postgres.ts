import { execFile, spawn } from "node:child_process";
import { appendFileSync, chownSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, type TestContext } from "node:test";
import { promisify } from "node:util";
import { freePort } from "./ports.js";
import { program } from "./programs.js";
import { until } from "./until.js";

/** Every role's password. It must appear in no answer and no log. */
export const PASSWORD = "passw0rd-0f-the-database";
/** PostgreSQL refuses to run as root, so root runs it as `nobody`. */
const ACCOUNT = process.getuid?.() === 0 ? { uid: 65534, gid: 65534 } : undefined;

/** A PostgreSQL server on loopback, with passwords and a certificate for `localhost`. */
export class Postgres {
  private readonly root = mkdtempSync(join(tmpdir(), "bursar-postgres-"));
  private databases = 0;
  private hasCrashed = false;

  private constructor(readonly port: number) {}

  /** Starts a server for one test, or else for the tests of this file. */
  static async start(t?: TestContext): Promise<Postgres> {
    const server = new Postgres(await freePort());
    if (t) t.after(() => server.remove());
    else after(() => server.remove());
    await server.create();
    await server.control("start");
    return server;
  }

  /** Starts a copy that this server's commits wait for. */
  async standby(t: TestContext): Promise<Postgres> {
    const copy = new Postgres(await freePort());
    t.after(() => copy.remove());
    if (ACCOUNT) chownSync(copy.root, ACCOUNT.uid, ACCOUNT.gid);
    const backUp = join(program("POSTGRES"), "pg_basebackup");
    await copy.run(backUp, "-RN", "--checkpoint=fast", "--pgdata=data", "-d", this.url());
    appendFileSync(join(copy.root, "data/postgresql.conf"), `port = ${copy.port}\nssl = off\n`);
    await copy.control("start");
    await this.set("synchronous_standby_names", "*");
    return copy;
  }

  /** Starts PgBouncer in transaction mode with three connections, and gives `url` through it. */
  async pooler(t: TestContext, url: string): Promise<string> {
    const port = await freePort();
    const settings = [
      "[databases]",
      `* = host=127.0.0.1 port=${this.port}`,
      "[pgbouncer]",
      ...["listen_addr = 127.0.0.1", `listen_port = ${port}`, "unix_socket_dir ="],
      ...["auth_type = scram-sha-256", "auth_file = users", "pool_mode = transaction"],
      "default_pool_size = 3",
    ];
    writeFileSync(join(this.root, "users"), `"postgres" "${PASSWORD}"\n`, { mode: 0o644 });
    writeFileSync(join(this.root, `${port}.ini`), `${settings.join("\n")}\n`, { mode: 0o644 });
    const options = { cwd: this.root, stdio: "ignore", ...ACCOUNT } as const;
    const child = spawn(program("PGBOUNCER"), [`${port}.ini`], options);
    t.after(() => child.kill("SIGKILL"));
    const pooled = url.replace(`:${this.port}/`, `:${port}/`);
    await until("PgBouncer listens", () => this.sql(pooled, "SELECT 1").catch(() => false));
    return pooled;
  }

  /** Changes a setting for the whole server, and for the sessions that are open. */
  async set(name: string, value: string): Promise<void> {
    await this.sql(this.url(), `ALTER SYSTEM SET ${name} = '${value}'`);
    await this.control("reload");
    await until(
      "it holds",
      async () => (await this.sql(this.url(), `SHOW ${name}`))[0]?.[0] === value,
    );
  }

  async promote(): Promise<void> {
    await this.control("promote");
  }

  async crash(): Promise<void> {
    await this.control("stop", "--mode=immediate");
    this.hasCrashed = true;
  }

  /** The file of the authority that signed the server's certificate. */
  get authority(): string {
    return join(this.root, "ca.pem");
  }

  /** Makes an authority, which has signed nothing, and gives its file. */
  async newAuthority(name: string): Promise<string> {
    await this.certificate(name, `/CN=${name}`);
    return join(this.root, `${name}.pem`);
  }

  url(database = "postgres", role = "postgres"): string {
    return `postgres://${role}:${PASSWORD}@127.0.0.1:${this.port}/${database}`;
  }

  /** Makes an empty database, and gives its URL. */
  async database(): Promise<string> {
    const name = `books_${++this.databases}`;
    await this.sql(this.url(), `CREATE DATABASE ${name}`);
    return this.url(name);
  }

  /** Runs statements with `psql`, and gives each row's columns. */
  async sql(url: string, statements: string): Promise<string[][]> {
    const psql = join(program("POSTGRES"), "psql");
    const rows = await this.run(psql, "-XAtq", "-c", statements, "-d", url);
    return rows.split("\n").flatMap((row) => (row ? [row.split("|")] : []));
  }

  /** Dumps a database, and gives a function that puts the dump back in its place. */
  async backUp(url: string): Promise<() => Promise<void>> {
    const file = `${new URL(url).pathname.slice(1)}.dump`;
    await this.run(join(program("POSTGRES"), "pg_dump"), "-Fc", "-f", file, "-d", url);
    return async () => {
      await this.run(join(program("POSTGRES"), "pg_restore"), "--clean", "-1", "-d", url, file);
    };
  }

  /** Ends the server with no shutdown, as a crash would, and waits until it has recovered. */
  async restart(): Promise<void> {
    await this.control("restart", "--mode=immediate");
  }

  private async create(): Promise<void> {
    writeFileSync(join(this.root, "password"), PASSWORD, { mode: 0o644 });
    if (ACCOUNT) chownSync(this.root, ACCOUNT.uid, ACCOUNT.gid);
    await this.run(
      join(program("POSTGRES"), "initdb"),
      ...["--pgdata=data", "--username=postgres", "--pwfile=password", "--auth=scram-sha-256"],
      ...["--encoding=UTF8", "--no-locale", "--no-sync"],
    );
    await this.certificate("ca", "/CN=ca");
    await this.certificate(
      "server",
      "/CN=localhost",
      ...["-CA", "ca.pem", "-CAkey", "ca.key", "-addext", "subjectAltName=DNS:localhost"],
      ...["-addext", "basicConstraints=CA:FALSE"],
    );
    const settings = [
      `port = ${this.port}`,
      "listen_addresses = '127.0.0.1'",
      "unix_socket_directories = ''",
      "max_connections = 200",
      // The tests kill processes and never the machine, so the kernel's cache is as good as a disk.
      "fsync = off",
      "ssl = on",
      "ssl_cert_file = '../server.pem'",
      "ssl_key_file = '../server.key'",
    ];
    appendFileSync(join(this.root, "data/postgresql.conf"), `${settings.join("\n")}\n`);
  }

  private async certificate(name: string, subject: string, ...more: string[]): Promise<void> {
    await this.run(
      "openssl",
      ...["req", "-x509", "-nodes", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"],
      ...["-subj", subject, "-keyout", `${name}.key`, "-out", `${name}.pem`, ...more],
    );
  }

  private async control(...words: string[]): Promise<void> {
    const control = join(program("POSTGRES"), "pg_ctl");
    await this.run(control, ...words, "--pgdata=data", "--log=server.log", "--wait");
  }

  private async run(command: string, ...args: string[]): Promise<string> {
    const env = { PATH: process.env.PATH, HOME: this.root, LC_ALL: "C" };
    return (await promisify(execFile)(command, args, { cwd: this.root, env, ...ACCOUNT })).stdout;
  }

  private async remove(): Promise<void> {
    await (this.hasCrashed ? Promise.resolve() : this.crash()).finally(() => {
      rmSync(this.root, { recursive: true });
    });
  }
}
