/** The path of a program that `cargo xtask interop` has built. */
export function program(name: "BURSAR" | "SURFNODE"): string {
  const path = process.env[`INTEROP_${name}`];
  if (!path) throw new Error(`INTEROP_${name} is not set. Run \`cargo xtask interop\`.`);
  return path;
}
