// Eight threads contend for one mutex. Prints how long they waited, in nanoseconds.
use std::sync::Mutex;
use std::thread;
use std::time::{Duration, Instant};

static LEDGER_LOCK: Mutex<Duration> = Mutex::new(Duration::ZERO);

#[inline(never)]
fn update_ledger() {
    let start = Instant::now();
    let mut waited = LEDGER_LOCK.lock().unwrap();
    *waited += start.elapsed();
    thread::sleep(Duration::from_millis(5));
}

fn main() {
    thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| {
                for _ in 0..20 {
                    update_ledger();
                    thread::sleep(Duration::from_millis(1));
                }
            });
        }
    });
    println!("{}", LEDGER_LOCK.lock().unwrap().as_nanos());
}
