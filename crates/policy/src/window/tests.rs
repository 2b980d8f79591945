use super::*;

#[test]
fn calendar_windows_follow_the_zones_clocks() {
    use Period::{Day, Month, Week};
    // A moment, then the start and the end of its period, all in UTC.
    let cases = [
        (Day, "Europe/Berlin", "2027-03-28T12:00", "2027-03-27T23:00", "2027-03-28T22:00"),
        (Day, "Europe/Berlin", "2027-10-31T22:59", "2027-10-30T22:00", "2027-10-31T23:00"),
        (Day, "America/Santiago", "2022-09-11T12:00", "2022-09-11T04:00", "2022-09-12T03:00"),
        (Week, "UTC", "2027-01-03T23:59", "2026-12-28T00:00", "2027-01-04T00:00"),
        (Month, "Asia/Tokyo", "2028-01-31T15:00", "2028-01-31T15:00", "2028-02-29T15:00"),
    ];
    for (period, zone, at, start, end) in cases {
        let time = |text| format!("{text}Z").parse::<Timestamp>().unwrap();
        let window = Window::Calendar(period, crate::time::zone(zone).unwrap());

        assert_eq!(window.start(time(at)), Some(time(start)), "{zone} {at}");
        assert_eq!(window.forgets(time(at)), Some(time(end)), "{zone} {at}");
    }
}
