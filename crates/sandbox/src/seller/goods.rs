//! What the sandbox's seller has for sale: one thing of each kind that a buyer must handle.

use http::{HeaderValue, Method, Request, Response, StatusCode, header};
use serde_json::{Value, json};

use super::{Seller, Terms};

const JSON: &str = "application/json";
const UNITS_IN_CENT: u64 = 10_000;
const SKIES: [&str; 5] = ["clear", "light cloud", "overcast", "showers", "sea fog"];

pub(super) struct Good {
    path: &'static str,
    description: &'static str,
    cents: u64,
    media_type: &'static str,
    make: fn() -> Vec<u8>,
    is_by_mpp: bool,
}

const GOODS: &[Good] = &[
    Good {
        path: "/forecast",
        description: "Three days of weather in Sandbox Bay",
        cents: 1,
        media_type: JSON,
        make: forecast,
        is_by_mpp: false,
    },
    Good {
        path: "/report",
        description: "Six years of daily weather in Sandbox Bay, as a long text",
        cents: 5,
        media_type: "text/plain; charset=utf-8",
        make: report,
        is_by_mpp: false,
    },
    Good {
        path: "/radar",
        description: "A picture of the rain over Sandbox Bay",
        cents: 2,
        media_type: "image/bmp",
        make: radar,
        is_by_mpp: false,
    },
    Good {
        path: "/tides",
        description: "The high tides in Sandbox Bay",
        cents: 1,
        media_type: JSON,
        make: tides,
        is_by_mpp: true,
    },
];

pub(super) enum Page {
    Free(Response<Vec<u8>>),
    Priced(&'static Good),
}

impl Good {
    pub(super) fn terms(&self) -> Terms {
        let terms = Terms::new(self.cents * UNITS_IN_CENT);
        if self.is_by_mpp { terms.by_mpp(true) } else { terms }
    }

    pub(super) fn content(&self) -> Response<Vec<u8>> {
        response(StatusCode::OK, self.media_type, (self.make)())
    }
}

pub(super) fn find(request: &Request<Vec<u8>>) -> Page {
    if request.method() != Method::GET {
        let mut refusal = error(StatusCode::METHOD_NOT_ALLOWED, "Only GET is served");
        refusal.headers_mut().insert(header::ALLOW, HeaderValue::from_static("GET"));
        return Page::Free(refusal);
    }
    let path = request.uri().path();
    match GOODS.iter().find(|good| good.path == path) {
        Some(good) => Page::Priced(good),
        None if path == "/" => Page::Free(response(StatusCode::OK, JSON, index())),
        None => Page::Free(error(StatusCode::NOT_FOUND, "No such page; `/` lists the goods")),
    }
}

/// The goods that are sold by x402, as its discovery API lists them.
pub(super) fn catalogue(
    request: &Request<Vec<u8>>,
    offer: impl Fn(&Terms) -> Value,
) -> Response<Vec<u8>> {
    let mut options = request.uri().query().unwrap_or_default().split('&');
    let offset = options.find_map(|it| it.strip_prefix("offset=")?.parse().ok()).unwrap_or(0);
    let goods = Vec::from_iter(GOODS.iter().filter(|good| !good.is_by_mpp));
    let items = goods.iter().skip(offset).map(|good| {
        json!({
            "resource": format!("https://{}{}", Seller::HOST, good.path),
            "type": "http",
            "x402Version": 2,
            "description": good.description,
            "accepts": [offer(&good.terms())],
        })
    });
    let pagination = json!({"limit": goods.len(), "offset": offset, "total": goods.len()});
    let page =
        json!({"x402Version": 2, "items": items.collect::<Value>(), "pagination": pagination});
    response(StatusCode::OK, JSON, page.to_string().into())
}

/// What is sold at `url`, or nothing if it is not one of the goods.
pub(super) fn description_at(url: &str) -> &'static str {
    GOODS.iter().find(|good| url.ends_with(good.path)).map_or("", |good| good.description)
}

pub(super) fn error(status: StatusCode, message: &str) -> Response<Vec<u8>> {
    response(status, JSON, json!({ "error": message }).to_string().into())
}

fn response(status: StatusCode, media_type: &'static str, body: Vec<u8>) -> Response<Vec<u8>> {
    let mut response = Response::new(body);
    *response.status_mut() = status;
    response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(media_type));
    response
}

fn index() -> Vec<u8> {
    let goods = GOODS.iter().map(|good| {
        json!({
            "url": format!("https://{}{}", Seller::HOST, good.path),
            "description": good.description,
            "price": format!("{}.{:02} USDC", good.cents / 100, good.cents % 100),
            "content_type": good.media_type,
            "protocol": if good.is_by_mpp { "mpp" } else { "x402" },
        })
    });
    json!({ "seller": "Sandbox Bay Weather", "goods": goods.collect::<Value>() }).to_string().into()
}

/// The sky, and the lowest and highest temperature.
fn weather(day: usize) -> (&'static str, usize, usize) {
    let low = 8 + day * 5 % 7;
    (SKIES[day * 3 % SKIES.len()], low, low + 4 + day % 6)
}

fn forecast() -> Vec<u8> {
    let days = (1..=3).map(|day| {
        let (sky, low, high) = weather(day);
        json!({ "day": day, "sky": sky, "low_celsius": low, "high_celsius": high })
    });
    json!({ "place": "Sandbox Bay", "days": days.collect::<Value>() }).to_string().into()
}

fn tides() -> Vec<u8> {
    json!({ "place": "Sandbox Bay", "high_tides": ["05:42", "18:07"] }).to_string().into()
}

fn report() -> Vec<u8> {
    let days = (1..=6 * 365).map(|day| {
        let (sky, low, high) = weather(day);
        format!("Day {day}: {sky}, from {low} °C to {high} °C.\n")
    });
    format!("Weather in Sandbox Bay\n\n{}\nEnd of report.\n", days.collect::<String>()).into()
}

/// A square BMP of 24 bits a pixel. Its rows need no padding.
fn radar() -> Vec<u8> {
    const SIDE: u8 = 64;
    const HEADERS: u32 = 14 + 40;
    const ONE_PLANE_OF_24_BITS: u32 = 1 | (24 << 16);
    let side = u32::from(SIDE);
    let file_header = [HEADERS + side * side * 3, 0, HEADERS];
    let image_header = [40, side, side, ONE_PLANE_OF_24_BITS, 0, 0, 0, 0, 0, 0];
    let headers = file_header.into_iter().chain(image_header).flat_map(u32::to_le_bytes);
    let pixels = (0..SIDE).flat_map(|y| (0..SIDE).flat_map(move |x| [255, y * 4, (x ^ y) * 2]));
    b"BM".iter().copied().chain(headers).chain(pixels).collect()
}
