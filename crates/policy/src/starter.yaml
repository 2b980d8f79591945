# What agents may spend. A payment in an asset that no limit names is refused.
version: 1

# With a window, a limit is for all that was paid in that time or is under way.
# With none, it is for one payment.
limits:
  - max: 25000 USDC
    window: 24h
  - max: 50 SOL
    window: 24h

# Larger payments wait until you run `bursar approve`.
approvals:
  - above: 100 USDC
  - above: 1 SOL

# The hosts that x402_fetch may reach. This one is the sandbox's own seller.
hosts:
  allow: [seller.sandbox.test]

# Names that an agent may use in place of an address.
contacts:
  # vendor@example.com: SandboxVendor111111111111111111111111111111
