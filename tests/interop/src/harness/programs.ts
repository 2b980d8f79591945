type Program =
  | "AGAVENODE"
  | "BLACK_BOX_TESTS"
  | "BURSAR"
  | "CHROMIUM"
  | "LEDGER_TESTS"
  | "NGINX"
  | "NODE22"
  | "PGBOUNCER"
  | "POSTGRES"
  | "PYTHON"
  | "PYTHON_CLIENT"
  | "PYTHON_MPP"
  | "PYTHON_X402"
  | "ROCKSDB"
  | "SANDBOX_TESTS"
  | "SOFTHSM"
  | "SURFNODE"
  | "VAULT"
  | "WALLET_TESTS";

/** The path of something that `cargo xtask interop` has built or found. */
export function program(name: Program): string {
  const path = process.env[`INTEROP_${name}`];
  if (!path) throw new Error(`INTEROP_${name} is not set. Run \`cargo xtask interop\`.`);
  return path;
}
