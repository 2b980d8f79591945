//! Everything that can go wrong. To add a fault, add a line here and ask
//! [`World::strikes`](crate::world::World::strikes) where it would happen.

use std::collections::BTreeMap;

use crate::dice::Dice;

macro_rules! faults {
    ($($fault:ident, $one_in:literal, $name:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub(crate) enum Fault { $($fault),* }

        impl Fault {
            pub(crate) const ALL: &[Self] = &[$(Self::$fault),*];

            pub(crate) fn name(self) -> &'static str {
                match self { $(Self::$fault => $name),* }
            }

            /// It usually strikes at one in so many of its chances.
            fn rarity(self) -> u64 {
                match self { $(Self::$fault => $one_in),* }
            }
        }
    };
}

faults! {
    // For each request.
    RequestDropped, 70, "request dropped";
    ReplyDropped, 70, "reply dropped";
    RequestDelayed, 70, "request delayed";
    ReplyDelayed, 70, "reply delayed";
    RateLimited, 50, "429";
    ServerError, 70, "5xx, request not served";
    ServerErrorAfter, 70, "5xx, request served";
    // For each send.
    SendReplyLost, 8, "send taken, connection reset";
    SendDropped, 6, "send acknowledged and dropped";
    // For each transaction.
    Shunned, 6, "transaction dropped at every send";
    DeliveredLate, 10, "transaction delivered late";
    DeliveredAtExpiry, 10, "transaction delivered around its expiry";
    LandsWithError, 14, "transaction lands with an error";
    Forked, 14, "transaction confirmed in a block that is abandoned";
    HistoryGap, 8, "transaction missing from an endpoint's history";
    // For each request to an endpoint on a provider's free plan.
    TooManyAccounts, 1, "413, too many accounts";
    OverQuota, 1, "429, over the plan's rate";
    // Between the rounds of a seed that has several ledgers.
    LedgerRestored, 1, "ledger restored from a backup";
    LedgerLost, 1, "ledger lost";
    LedgerCopied, 1, "ledger copied to a second machine";
    // For each endpoint, every few seconds.
    EndpointDown, 30, "endpoint refuses connections";
    EndpointHangs, 50, "endpoint hangs";
    EndpointThrottles, 40, "endpoint answers only 429";
    NodeLags, 14, "node lags";
    NodesDisagree, 10, "one URL fronts a current and a lagging node";
    NodePruned, 60, "node loses its history";
    // For each request to a seller.
    SellerDown, 14, "seller hangs, resets or answers 503 when asked its price";
    SellerMoves, 10, "seller redirects to another seller";
    PriceChanged, 10, "seller changes its price";
    // For each payment that a seller gets.
    SellerSubmitsLate, 8, "seller keeps the payment and submits it late";
    SellerNeverSubmits, 10, "seller keeps the payment and does not submit it";
    ReceiptForged, 12, "seller forges a receipt";
    SellerRefusesRepeat, 3, "seller refuses a payment that it has settled";
    PaidAndDropped, 6, "seller settles and drops the connection";
    PaidAnd402, 6, "seller settles and answers 402";
    PaidAnd500, 6, "seller settles and answers 500";
    PaidAndHangs, 6, "seller settles and hangs";
    PaidAndRedirected, 6, "seller settles and redirects to another origin";
    // For each signature.
    SignerFails, 14, "signer fails";
    SignerSlow, 14, "signer is slow or hangs";
    BadSignature, 20, "signer gives a bad signature";
    // For each write to the ledger.
    WriteRefused, 40, "ledger write refused";
    WriteLost, 50, "ledger write unconfirmed and lost";
    WriteUnconfirmed, 50, "ledger write unconfirmed and kept";
    CrashBeforeWrite, 70, "crash just before a ledger write";
    CrashAfterWrite, 70, "crash just after a ledger write";
    // For each send.
    CrashBeforeSend, 50, "crash just before a send";
    CrashAfterSend, 50, "crash just after a send";
    // For each process, every few seconds.
    CrashAnywhere, 120, "crash at any moment";
    DiskFull, 80, "ledger unwritable for a while";
    ClockForward, 50, "clock jumps forward";
    ClockBack, 50, "clock jumps back";
    // The operator, every few seconds.
    FreezeAll, 24, "all agents frozen";
    FreezeOne, 12, "one agent frozen";
    PolicyTightened, 20, "policy edited: tighter limits";
    PolicyLoosened, 20, "policy edited: looser limits";
    TierAdded, 20, "policy edited: a new approval rule";
    PolicyBroken, 20, "policy broken for a while";
    // For each call.
    CallerLeaves, 14, "caller leaves before the answer";
}

/// How rare each fault is in one seed.
///
/// A seed leaves out about half of them. With all at once, the common ones would keep payments
/// from getting as far as the rare ones.
pub(crate) struct Mix(BTreeMap<Fault, u64>);

impl Mix {
    /// Each fault that it has is `times` as rare as usual.
    pub(crate) fn draw(dice: &Dice, times: u64) -> Self {
        let rarity = |&fault: &Fault| {
            let usual = fault.rarity() * times;
            dice.one_in(2).then(|| (fault, dice.pick(&[usual / 3, usual, usual, usual * 2])))
        };
        Self(Fault::ALL.iter().filter_map(rarity).collect())
    }

    pub(crate) fn leave_out(&mut self, faults: &[Fault]) {
        self.0.retain(|fault, _| !faults.contains(fault));
    }

    pub(crate) fn strikes(&self, fault: Fault, dice: &Dice) -> bool {
        self.0.get(&fault).is_some_and(|&rarity| dice.one_in(rarity))
    }
}
