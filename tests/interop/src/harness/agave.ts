import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import {
  findAssociatedTokenPda,
  getCreateAssociatedTokenIdempotentInstruction,
  getMintEncoder,
  getMintToInstruction,
  TOKEN_2022_PROGRAM_ADDRESS,
} from "@solana-program/token-2022";
import {
  AccountRole,
  type Address,
  address,
  appendTransactionMessageInstructions,
  type Blockhash,
  createTransactionMessage,
  generateKeyPairSigner,
  getBase64EncodedWireTransaction,
  type Instruction,
  type KeyPairSigner,
  pipe,
  setTransactionMessageFeePayerSigner,
  setTransactionMessageLifetimeUsingBlockhash,
  signTransactionMessageWithSigners,
} from "@solana/kit";
import { stranger } from "./keys.js";
import { SolanaNode, type Tokens } from "./node.js";
import { freePort } from "./ports.js";
import { program } from "./programs.js";
import { Token, TOKEN_PROGRAM, USDC_MINT } from "./token.js";
import { until } from "./until.js";

export type Consensus = "tower" | "alpenglow";

const SYSTEM_PROGRAM = address("11111111111111111111111111111111");
/** The number of the System program's transfer, among its instructions. */
const TRANSFER = 2;
const CONFIRMED = { commitment: "confirmed" };

/** A real validator. It has no cheat codes, so wallets are funded by transactions. */
export class AgaveNode extends SolanaNode {
  readonly usdc = new Token(this, USDC_MINT, TOKEN_PROGRAM);
  readonly token2022 = new Token(this, stranger(), TOKEN_2022_PROGRAM_ADDRESS);
  private readonly folder = mkdtempSync(join(tmpdir(), "bursar-agave-"));
  private child?: ChildProcess;

  private constructor(
    private readonly port: number,
    private readonly consensus: Consensus,
    private readonly funder: KeyPairSigner,
  ) {
    super(`http://127.0.0.1:${port}`);
  }

  /** Its gossip port is fixed, so one must have been removed before the next is launched. */
  static async launch(consensus: Consensus): Promise<AgaveNode> {
    const node = new AgaveNode(await freePort(), consensus, await generateKeyPairSigner());
    node.writeMint(node.usdc.mint, TOKEN_PROGRAM);
    node.writeMint(node.token2022.mint, TOKEN_2022_PROGRAM_ADDRESS);
    await node.start();
    return node;
  }

  /** Starts it, or starts it again on the same ledger, and waits until it makes blocks. */
  async start(): Promise<void> {
    const words = [this.folder, this.funder.address, String(this.port), this.consensus];
    const child = spawn(program("AGAVENODE"), words, {
      stdio: ["pipe", "pipe", "inherit"],
      env: { LD_LIBRARY_PATH: program("ROCKSDB") },
    });
    this.child = child;
    await Promise.race([
      once(createInterface(child.stdout), "line"),
      once(child, "exit").then(() => Promise.reject(new Error("agavenode did not start"))),
    ]);
    const first = await this.finalizedHeight();
    await until("a block is finalized", async () => (await this.finalizedHeight()) > first);
  }

  async kill(): Promise<void> {
    if (this.child?.kill("SIGKILL")) await once(this.child, "exit");
    this.child = undefined;
  }

  async remove(): Promise<void> {
    await this.kill();
    rmSync(this.folder, { recursive: true });
  }

  /** Only for an address that has none yet. */
  override async setLamports(to: Address, lamports: number): Promise<void> {
    const data = Buffer.alloc(12);
    data.writeUInt32LE(TRANSFER);
    data.writeBigUInt64LE(BigInt(lamports), 4);
    const accounts = [
      { address: this.funder.address, role: AccountRole.WRITABLE_SIGNER },
      { address: to, role: AccountRole.WRITABLE },
    ];
    await this.run([{ programAddress: SYSTEM_PROGRAM, accounts, data }]);
  }

  /** Only for an owner that has none yet. */
  override async setTokens(
    owner: Address,
    mint: Address,
    tokenProgram: Address,
    { amount = 0 }: Tokens,
  ): Promise<void> {
    const [ata] = await findAssociatedTokenPda({ owner, mint, tokenProgram });
    const payer = this.funder;
    await this.run([
      getCreateAssociatedTokenIdempotentInstruction({ payer, ata, owner, mint, tokenProgram }),
      getMintToInstruction(
        { mint, token: ata, mintAuthority: payer, amount },
        { programAddress: tokenProgram },
      ),
    ]);
  }

  private async run(instructions: Instruction[]): Promise<void> {
    interface Latest {
      value: { blockhash: Blockhash; lastValidBlockHeight: bigint };
    }
    const { value } = await this.rpc<Latest>("getLatestBlockhash", CONFIRMED);
    const message = pipe(
      createTransactionMessage({ version: 0 }),
      (it) => setTransactionMessageFeePayerSigner(this.funder, it),
      (it) => setTransactionMessageLifetimeUsingBlockhash(value, it),
      (it) => appendTransactionMessageInstructions(instructions, it),
    );
    const wire = getBase64EncodedWireTransaction(await signTransactionMessageWithSigners(message));
    const config = { encoding: "base64", preflightCommitment: "confirmed" };
    const id = await this.rpc<string>("sendTransaction", wire, config);
    await until("the funding is confirmed", () => {
      return this.rpc<object | undefined>("getTransaction", id, {
        ...CONFIRMED,
        maxSupportedTransactionVersion: 0,
      });
    });
  }

  private writeMint(mint: Address, owner: Address): void {
    const data = getMintEncoder().encode({
      mintAuthority: this.funder.address,
      freezeAuthority: null,
      supply: 0,
      decimals: 6,
      isInitialized: true,
      extensions: null,
    });
    const account = {
      lamports: 1_000_000_000,
      data: [Buffer.from(data).toString("base64"), "base64"],
      owner,
      executable: false,
      rentEpoch: 0,
    };
    mkdirSync(join(this.folder, "accounts"), { recursive: true });
    const file = join(this.folder, "accounts", `${mint}.json`);
    writeFileSync(file, JSON.stringify({ pubkey: mint, account }));
  }
}
