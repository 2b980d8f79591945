//! Following a redirect that cannot be had again, so that none of it is lost on the way.

use errors_core::Result;
use url::{Position, Url};

use super::attempt::{Attempt, Patience};
use super::{Fetch, Received, Reply};

const LOCATION: &str = "location";

/// Where [`Fetch::follow`] ended.
#[derive(Debug)]
#[non_exhaustive]
pub struct Followed {
    /// The last of any further redirects, [located](Fetch::located) and without its body.
    pub onward: Option<Reply>,
    /// The reply at the end of the way, or what stood in it.
    pub end: Result<Received>,
}

impl Fetch<'_> {
    /// Follows a redirect that [`send_with`](Self::send_with) got, and any after it, without the
    /// added header. The rules are `http_client`'s, and the reply is read as by `send_with`.
    /// [`host`](Self::host) and [`origin`](Self::origin) stay as they are.
    #[doc(hidden)]
    pub async fn follow(&self, redirect: &Reply, most_bytes: usize) -> Followed {
        let mut onward = None;
        let end = async {
            let mut attempt = Attempt::new(self, Patience::Committed);
            let mut request = attempt.redirect(self.target(), redirect)?;
            loop {
                let response = attempt.send(&request).await?;
                let head = Reply::head(&response);
                if !head.is_redirect() {
                    return attempt.salvage(response, most_bytes).await;
                }
                let bare = Reply { is_whole: true, ..head.clone() };
                onward = Some(self.located_from(&request.url, bare));
                request = attempt.redirect(&request, &head)?;
            }
        };
        let end = end.await;
        Followed { onward, end }
    }

    /// A reply to [`send_with`](Self::send_with), with a redirect's relative `location` made into a
    /// URL. Whoever reads it later may not know what it was relative to.
    pub fn located(&self, reply: Reply) -> Reply {
        self.located_from(&self.target().url, reply)
    }

    fn located_from(&self, base: &Url, mut reply: Reply) -> Reply {
        if (300..400).contains(&reply.status)
            && let Some(location) = reply.headers.get_mut(LOCATION)
            && Url::parse(location).is_err()
            && let Ok(url) = base.join(location)
        {
            let whole = format!("{}://{}", url.scheme(), &url[Position::BeforeHost..]);
            *location = self.scrub(&whole);
        }
        reply
    }
}
