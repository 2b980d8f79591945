# What agents may spend. An edit takes effect on the next call.
# A payment in an asset that no limit names is refused.
version: 1

limits:
  # With a window, a limit is for all that was paid in that time or is under way.
  # With none, it is for one payment.
  - max: 500 USDC
    window: 24h
  - max: 5 SOL
    window: 24h

# Larger payments wait until you run `bursar approve`.
approvals:
  - above: 100 USDC
  - above: 1 SOL

# The hosts that x402_fetch may reach and pay.
hosts:
  # This seller exists only on the sandbox. On any other network, list real ones instead.
  allow: [seller.sandbox.test]

# Names that an agent may use in place of an address.
contacts:
  # An example. Replace the address before you pay with real money.
  vendor@example.com: SandboxVendor111111111111111111111111111111
