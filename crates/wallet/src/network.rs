//! The networks Bursar can pay on, and how to recognise each.

use std::fmt;
use std::str::FromStr;

use errors_core::{ErrorCode, ToolChainError, excerpt};
use solana_sdk::hash::Hash;
use solana_sdk::pubkey::Pubkey;

use crate::Token;

const MAINNET_USDC: Pubkey = Pubkey::from_str_const("EPjFWdd5AufqSSqeM2qN1xzybapC8G4wEGGkZwyTDt1v");
const MAINNET_BONK: Pubkey = Pubkey::from_str_const("DezXAZ8z7PnrnRJjz3wXBoRgixCa6xjnB7YaB1pPB263");
const DEVNET_USDC: Pubkey = Pubkey::from_str_const("4zMMC9srt5Ri5X14GAgXhaHii3GnPAEERYPJgZJDncDU");

/// A Solana network, by the name an operator gives it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Default)]
#[non_exhaustive]
pub enum Network {
    /// The cluster that runs inside Bursar.
    #[default]
    Sandbox,
    /// Any cluster that is not one of the three public ones.
    Localnet,
    /// The public cluster for developers.
    Devnet,
    /// The public cluster for validator releases.
    Testnet,
    /// The cluster with real money.
    Mainnet,
}

impl Network {
    const ALL: [Self; 5] =
        [Self::Sandbox, Self::Localnet, Self::Devnet, Self::Testnet, Self::Mainnet];

    /// The name used in configuration and in results.
    pub fn name(self) -> &'static str {
        match self {
            Self::Sandbox => "sandbox",
            Self::Localnet => "localnet",
            Self::Devnet => "devnet",
            Self::Testnet => "testnet",
            Self::Mainnet => "mainnet-beta",
        }
    }

    /// The genesis hash of a public cluster. A private one may have any other.
    pub fn genesis(self) -> Option<&'static str> {
        match self {
            Self::Sandbox | Self::Localnet => None,
            Self::Devnet => Some("EtWTRABZaYq6iMfeYKouRu166VU2xqa1wcaWoxPkrZBG"),
            Self::Testnet => Some("4uhcVJyU9pJkvQyS88uRDiswHXSCkY3zQawwpjk2NsNY"),
            Self::Mainnet => Some("5eykt4UsFv8P8NJdTREpY1vzqKqZKvdpKuc147dw2N9d"),
        }
    }

    /// The endpoint to use when none is configured. The sandbox has no URL.
    pub fn default_rpc_url(self) -> Option<&'static str> {
        match self {
            Self::Sandbox => None,
            Self::Localnet => Some("http://127.0.0.1:8899"),
            Self::Devnet => Some("https://api.devnet.solana.com"),
            Self::Testnet => Some("https://api.testnet.solana.com"),
            Self::Mainnet => Some("https://api.mainnet-beta.solana.com"),
        }
    }

    /// The tokens that need no configuration here.
    pub fn tokens(self) -> Vec<Token> {
        match self {
            Self::Sandbox | Self::Localnet | Self::Devnet => {
                vec![Token::new("USDC", DEVNET_USDC, 6)]
            }
            Self::Testnet => Vec::new(),
            Self::Mainnet => {
                vec![Token::new("USDC", MAINNET_USDC, 6), Token::new("BONK", MAINNET_BONK, 5)]
            }
        }
    }

    /// Whether it is a private cluster, which may fund an account without a transaction.
    pub(crate) fn is_local(self) -> bool {
        self.genesis().is_none()
    }

    /// Succeeds if a node with this genesis hash serves this network, and else gives the one it does.
    pub(crate) fn check(self, genesis: &Hash) -> Result<(), Self> {
        let genesis = genesis.to_string();
        let public = Self::ALL.into_iter().find(|network| network.genesis() == Some(&genesis));
        match public.unwrap_or(Self::Localnet) {
            found if found.genesis() == self.genesis() => Ok(()),
            found => Err(found),
        }
    }
}

impl fmt::Display for Network {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Network {
    type Err = ToolChainError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let name = if text == "mainnet" { Self::Mainnet.name() } else { text };
        Self::ALL.into_iter().find(|network| network.name() == name).ok_or_else(|| {
            let names = Self::ALL.map(Self::name).join(", ");
            let message = format!("`{}` is not a network", excerpt(text, 40));
            ToolChainError::new(ErrorCode::ConfigValidationError, message)
                .with_hint(format!("Use one of {names}."))
        })
    }
}
