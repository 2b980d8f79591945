import { generateKeyPairSync } from "node:crypto";
import { type Address, getAddressDecoder } from "@solana/kit";

export interface Keypair {
  address: Address;
  /** The text of a solana-keygen file. */
  file: string;
}

export function newKeypair(): Keypair {
  const { privateKey, publicKey } = generateKeyPairSync("ed25519");
  // Both encodings end with the 32 raw bytes.
  const secret = privateKey.export({ type: "pkcs8", format: "der" }).subarray(-32);
  const point = publicKey.export({ type: "spki", format: "der" }).subarray(-32);
  return {
    address: getAddressDecoder().decode(point),
    file: JSON.stringify([...secret, ...point]),
  };
}

/** A wallet's address that has no account. */
export function stranger(): Address {
  return newKeypair().address;
}
