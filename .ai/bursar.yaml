# Where Bursar pays. Everything is optional; a flag or a BURSAR_* variable beats this file.
version: 1

# The sandbox is a private cluster with a funded wallet of its own. No real money moves.
network: sandbox

# Any other network needs a key file, which `bursar wallet new` makes, and can take endpoints in
# order of preference:
#
# network: devnet
# wallet: ~/.config/bursar/wallet.json
# rpc:
#   - {name: primary, url: "${RPC_URL}", timeout: 10s}
