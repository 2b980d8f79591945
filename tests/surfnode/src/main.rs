//! An offline Surfpool node on loopback, for the interop suite.
//!
//! Usage: `surfnode [SLOT_MS]`, with 400 ms slots by default. It picks free ports, prints
//! `{"rpc": URL, "ws": URL}` on one line once it has started, and runs until its stdin closes, so
//! that it never outlives the test that started it.
//!
//! It is a workspace of its own because Surfpool pins other versions of the Solana crates.

use std::error::Error;
use std::net::TcpListener;
use std::{env, io, process, thread};

use surfpool_core::runloops::start_local_surfnet_runloop;
use surfpool_core::surfnet::locker::SurfnetSvmLocker;
use surfpool_core::surfnet::svm::{SurfnetSvm, SurfnetSvmConfig};
use surfpool_types::{RpcConfig, SimnetConfig, SimnetEvent, SurfpoolConfig};

const HOST: &str = "127.0.0.1";

fn main() -> Result<(), Box<dyn Error>> {
    let slot_time = env::args().nth(1).map_or(Ok(400), |text| text.parse())?;
    let (bind_port, ws_port) = free_ports()?;
    let config = SurfpoolConfig {
        simnets: vec![SimnetConfig {
            // The default configuration forks mainnet. It takes both of these to stay offline.
            offline_mode: true,
            remote_rpc_url: None,
            slot_time,
            instruction_profiling_enabled: false,
            ..Default::default()
        }],
        rpc: RpcConfig { bind_host: HOST.into(), bind_port, ws_port, ..Default::default() },
        ..Default::default()
    };
    let (svm, events, geyser) = SurfnetSvm::new(SurfnetSvmConfig {
        slot_time,
        instruction_profiling_enabled: false,
        ..Default::default()
    })?;

    thread::spawn(move || {
        for event in events {
            if let SimnetEvent::CoreStarted(_) = event {
                println!(r#"{{"rpc":"http://{HOST}:{bind_port}","ws":"ws://{HOST}:{ws_port}"}}"#);
            }
        }
    });
    thread::spawn(|| {
        let drained = io::copy(&mut io::stdin(), &mut io::sink());
        process::exit(i32::from(drained.is_err()));
    });

    let (commands, inbox) = crossbeam_channel::unbounded();
    let svm = SurfnetSvmLocker::new(svm);
    hiro_system_kit::nestable_block_on(start_local_surfnet_runloop(
        svm, config, commands, inbox, geyser,
    ))
}

/// Surfpool binds its own sockets and does not report a port that the system chose.
fn free_ports() -> io::Result<(u16, u16)> {
    let (rpc, ws) = (TcpListener::bind((HOST, 0))?, TcpListener::bind((HOST, 0))?);
    Ok((rpc.local_addr()?.port(), ws.local_addr()?.port()))
}
