import { execFileSync } from "node:child_process";
import { createPrivateKey } from "node:crypto";
import { mkdirSync, readdirSync, renameSync, rmSync } from "node:fs";
import type { Keypair } from "./keys.js";
import type { Project } from "./project.js";

export const PIN = "p1n-739";
/** What comes before the 32 bytes of an Ed25519 key in PKCS#8. */
const PKCS8_HEADER = Buffer.from("302e020100300506032b657004220420", "hex");

/** A SoftHSM token `pay` in a project's folder. Its key `agent` takes the key file's place. */
export class SoftHsm {
  constructor(private readonly project: Project) {
    project.write("softhsm.conf", `directories.tokendir = ${project.path("tokens")}\n`);
    project.env.SOFTHSM2_CONF = project.path("softhsm.conf");
    rmSync(project.path("wallet.json"));
    this.replace(project.wallet, PIN);
  }

  /** Makes the token anew. */
  replace(key: Keypair, pin: string): void {
    const { project } = this;
    rmSync(project.path("tokens"), { recursive: true, force: true });
    mkdirSync(project.path("tokens"));
    const seed = Buffer.from(JSON.parse(key.file) as number[]).subarray(0, 32);
    const der = Buffer.concat([PKCS8_HEADER, seed]);
    const secret = createPrivateKey({ key: der, format: "der", type: "pkcs8" });
    project.write("key.pem", secret.export({ type: "pkcs8", format: "pem" }).toString());
    this.util(`--init-token --free --label pay --pin ${pin} --so-pin 654321`);
    this.util(`--import key.pem --token pay --label agent --id 01 --pin ${pin}`);
    rmSync(project.path("key.pem"));
  }

  /** Takes the token away, and gives what puts it back. */
  unplug(): () => void {
    const [name = ""] = readdirSync(this.project.path("tokens"));
    const [slot, drawer] = [this.project.path(`tokens/${name}`), this.project.path("drawer")];
    renameSync(slot, drawer);
    return () => {
      renameSync(drawer, slot);
    };
  }

  private util(words: string): void {
    const env = { ...process.env, ...this.project.env };
    execFileSync("softhsm2-util", words.split(" "), { cwd: this.project.path(""), env });
  }
}
