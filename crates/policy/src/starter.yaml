# What agents may spend. A payment in an asset that no limit names is refused.
version: 1

limits:
  # With no window, a limit is for one payment.
  - max: 100 USDC
  - max: 1 SOL
  # With a window, it is for all that was paid in that time or is under way.
  - max: 25000 USDC
    window: 24h
  - max: 50 SOL
    window: 24h

# Names that an agent may use in place of an address.
contacts:
  # vendor@example.com: 9WzDXwBbmkg8ZTbNMqUxvQRAyrZzDsGYdLVL9zYtAWWM
