//! The names of a cluster.

/// A public cluster: its CAIP-2 id, which x402 v2 uses, and its name in v1.
type Names = [&'static str; 2];

const MAINNET: Names = ["solana:5eykt4UsFv8P8NJdTREpY1vzqKqZKvdp", "solana"];
const DEVNET: Names = ["solana:EtWTRABZaYq6iMfeYKouRu166VU2xqa1", "solana-devnet"];
const TESTNET: Names = ["solana:4uhcVJyU9pJkvQyS88uRDiswHXSCkY3z", "solana-testnet"];

/// The names under which sellers know our cluster.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Network {
    name: String,
    aliases: Vec<String>,
}

impl Network {
    /// `name` is `sandbox`, `localnet`, `devnet`, `testnet` or `mainnet-beta`, and `genesis_hash`
    /// is in base58.
    ///
    /// A cluster answers to the id made from its genesis hash. Local ones also answer to devnet's,
    /// which sellers use for want of a better. Only `mainnet-beta` answers to mainnet's, although a
    /// local fork may report the same genesis hash.
    pub fn new(name: &str, genesis_hash: &str) -> Self {
        let public: &[&str] = match name {
            "mainnet-beta" => &MAINNET,
            "devnet" | "localnet" | "sandbox" => &DEVNET,
            "testnet" => &TESTNET,
            _ => &[],
        };
        let own = Some(format!("solana:{genesis_hash:.32}")).filter(|id| id != MAINNET[0]);
        let aliases = public.iter().map(ToString::to_string).chain(own).collect();
        Self { name: name.to_owned(), aliases }
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    /// Whether MPP's `name` is ours. Local clusters answer to devnet's here too.
    pub(crate) fn is_called(&self, name: &str) -> bool {
        matches!(
            (name, self.name.as_str()),
            ("mainnet" | "mainnet-beta", "mainnet-beta")
                | ("devnet", "devnet")
                | ("testnet", "testnet")
                | ("devnet" | "localnet", "localnet" | "sandbox")
        )
    }

    pub(crate) fn answers_to(&self, id: &str) -> bool {
        self.aliases.iter().any(|alias| alias == id)
    }
}
