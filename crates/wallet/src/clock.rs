//! The time by the cluster.

use errors_core::Result;
use solana_sdk::clock::Clock;
use solana_sdk::sysvar;

use crate::Cluster;
use crate::accounts::Accounts;

impl Cluster {
    /// The validators' estimate of the time, in Unix seconds, if the node has one.
    pub async fn unix_time(&self) -> Result<Option<i64>> {
        let accounts = self.ask(|node| Accounts::read(node, &[sysvar::clock::ID])).await?;
        let clock = accounts.get(&sysvar::clock::ID);
        let clock = clock.and_then(|account| bincode::deserialize::<Clock>(&account.data).ok());
        Ok(clock.map(|clock| clock.unix_timestamp))
    }
}
