import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { TestContext } from "node:test";
import { promisify } from "node:util";
import { freePort } from "./ports.js";
import { program } from "./programs.js";
import { until } from "./until.js";

/** Starts nginx with a certificate of its own in front of `upstream`, and gives its URL. */
export async function startTlsProxy(t: TestContext, upstream: string): Promise<string> {
  const [root, port] = [mkdtempSync(join(tmpdir(), "bursar-nginx-")), await freePort()];
  const key = ["-nodes", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-keyout", "key"];
  const request = ["req", "-x509", ...key, "-subj", "/CN=127.0.0.1", "-out", "certificate"];
  await promisify(execFile)("openssl", request, { cwd: root });
  const folders = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"];
  const config = `daemon off; master_process off; pid pid; events {}
    http {
      access_log off; ${folders.map((it) => `${it}_temp_path ${it};`).join(" ")}
      server {
        listen 127.0.0.1:${port} ssl; ssl_certificate certificate; ssl_certificate_key key;
        location / { proxy_pass ${upstream}; proxy_set_header Host $http_host; }
      }
    }`;
  writeFileSync(join(root, "nginx.conf"), config);
  const words = ["-p", root, "-c", "nginx.conf", "-e", "stderr"];
  const nginx = spawn(program("NGINX"), words, { stdio: ["ignore", "ignore", "inherit"] });
  const ended = once(nginx, "exit");
  t.after(async () => {
    nginx.kill("SIGKILL");
    await ended;
    rmSync(root, { recursive: true });
  });
  await until("nginx listens", () => existsSync(join(root, "pid")));
  return `https://127.0.0.1:${port}/`;
}
