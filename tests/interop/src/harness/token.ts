import {
  type ExtensionArgs,
  findAssociatedTokenPda,
  getMintEncoder,
  getTokenDecoder,
  TOKEN_2022_PROGRAM_ADDRESS,
} from "@solana-program/token-2022";
import { type Address, address } from "@solana/kit";
import { stranger } from "./keys.js";
import type { SolanaNode, Tokens } from "./node.js";

export const TOKEN_PROGRAM = address("TokenkegQfeZyiNwAJbNbGKPFXCWuBvf9Ss623VQ5DA");
/** Devnet's mint, which is also USDC on a local network. */
export const USDC_MINT = address("4zMMC9srt5Ri5X14GAgXhaHii3GnPAEERYPJgZJDncDU");

/** A mint with six decimals on the node. Setting it up leaves no transaction behind. */
export class Token {
  constructor(
    private readonly node: SolanaNode,
    readonly mint: Address,
    private readonly program: Address,
  ) {}

  static async usdc(node: SolanaNode): Promise<Token> {
    return new Token(node, USDC_MINT, TOKEN_PROGRAM).create(null);
  }

  static async of2022(node: SolanaNode, extensions: ExtensionArgs[] | null = null): Promise<Token> {
    return new Token(node, stranger(), TOKEN_2022_PROGRAM_ADDRESS).create(extensions);
  }

  /** A Token-2022 mint that keeps 1% of each transfer. */
  static async withTransferFee(node: SolanaNode): Promise<Token> {
    const fee = { epoch: 0, maximumFee: 1_000_000, transferFeeBasisPoints: 100 };
    return Token.of2022(node, [
      {
        __kind: "TransferFeeConfig",
        transferFeeConfigAuthority: stranger(),
        withdrawWithheldAuthority: stranger(),
        withheldAmount: 0,
        olderTransferFee: fee,
        newerTransferFee: fee,
      },
    ]);
  }

  private async create(extensions: ExtensionArgs[] | null): Promise<this> {
    const data = getMintEncoder().encode({
      mintAuthority: stranger(),
      freezeAuthority: stranger(),
      supply: 10n ** 15n,
      decimals: 6,
      isInitialized: true,
      extensions,
    });
    await this.node.createMint(this.mint, this.program, Buffer.from(data));
    return this;
  }

  /** The address of `owner`'s associated token account, which need not exist. */
  async accountOf(owner: Address): Promise<Address> {
    return (
      await findAssociatedTokenPda({ owner, mint: this.mint, tokenProgram: this.program })
    )[0];
  }

  /** Creates or changes `owner`'s associated token account, and returns its address. */
  async set(owner: Address, update: Tokens): Promise<Address> {
    await this.node.setTokens(owner, this.mint, this.program, update);
    return this.accountOf(owner);
  }

  /** The base units that `owner` holds, or undefined if it has no token account. */
  async balance(owner: Address): Promise<number | undefined> {
    const data = await this.node.data(await this.accountOf(owner));
    return data && Number(getTokenDecoder().decode(data).amount);
  }
}
