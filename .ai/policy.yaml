# What agents may spend. An edit takes effect on the next call.
# A payment in an asset that no limit names is refused.
version: 1

limits:
  # With no window, a limit is for one payment.
  - max: 100 USDC
  - max: 1 SOL
  # With a window, it is for all that was paid in that time or is under way.
  - max: 500 USDC
    window: 24h
  - max: 5 SOL
    window: 24h

# Names that an agent may use in place of an address.
contacts:
  # An example. Replace the address before you pay with real money.
  vendor@example.com: 9WzDXwBbmkg8ZTbNMqUxvQRAyrZzDsGYdLVL9zYtAWWM
