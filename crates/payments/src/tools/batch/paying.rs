//! Having the driver take a batch's rows forward, for as long as the call lasts.

use std::sync::OnceLock;
use std::time::Duration;

use errors_core::{ErrorCode, ToolChainError};
use futures::{StreamExt, stream};
use ledger::{Lane, Session, State};

use super::result::BatchState;
use crate::driver::{Driver, Progress};
use crate::scheme::{AccountsBusy, TransferScheme};
use crate::tools::Call;
use crate::transport::ClusterTransport;

/// It leaves some of the server's places to other calls.
const ROWS_AT_ONCE: usize = 96;
/// No row is begun with less of the call's time left. A reconciler or a repeat takes it up.
const TIME_FOR_A_ROW: Duration = Duration::from_secs(2);
const LOOK_INTERVAL: Duration = Duration::from_millis(200);

impl Call {
    /// Gives what stopped it, if anything but the time did.
    pub(super) async fn pay_rows(&self, state: &BatchState) -> Option<ToolChainError> {
        let ledger = &state.ledger;
        let is_due = |it: &&Session| {
            matches!(it.state, State::Ready { authorization: Some(_) } | State::Submitted { .. })
        };
        let due = Vec::from_iter(state.sessions().filter(is_due));
        // Those that another call of this process is paying are left to it.
        let ours =
            due.iter().filter_map(|&it| Some((it.clone(), self.in_flight.begin_alone(&it.id)?)));
        let ours = Vec::from_iter(ours);
        let is_shared = ours.len() < due.len();
        let cluster = match (due.is_empty(), self.chosen_cluster().await) {
            (true, _) => return None,
            (_, Err(error)) => return Some(error),
            (_, Ok(cluster)) => cluster,
        };
        let (cluster, deadline, obstacle) = (&cluster, self.deadline, &OnceLock::new());
        let driver = &Driver { cluster: Some(cluster.clone()), ..self.driver(ledger) };
        let scheme = &TransferScheme { payments: self, ledger, cluster, deadline, waits: true };
        let paid = stream::iter(ours).for_each_concurrent(
            ROWS_AT_ONCE,
            |(session, in_flight)| async move {
                let _in_flight = in_flight;
                let _place =
                    tokio::time::timeout(deadline.remaining(), self.places.acquire()).await;
                if obstacle.get().is_some() || !deadline.outlasts(TIME_FOR_A_ROW) {
                    return;
                }
                let mut nodes = ClusterTransport { cluster, deadline };
                let Progress { session, error, outage, .. } =
                    driver.finish(session, scheme, &mut nodes).await;
                let is_late = |it: &ToolChainError| {
                    it.code == ErrorCode::Timeout || it.extension::<AccountsBusy>().is_some()
                };
                if let Some(error) =
                    error.or(outage).filter(|it| session.state.is_live() && !is_late(it))
                {
                    obstacle.get_or_init(|| error);
                }
            },
        );
        paid.await;
        while is_shared && obstacle.get().is_none() && deadline.outlasts(TIME_FOR_A_ROW) {
            let id = state.batch.id.clone();
            match ledger.run(Lane::Read, move |it| it.count_ended(&id)).await {
                Ok((ended, all)) if ended < all => tokio::time::sleep(LOOK_INTERVAL).await,
                _ => break,
            }
        }
        obstacle.get().cloned()
    }
}
