// The calls of chain.c, through a module, a method and an inlined function.
mod shop {
    pub struct Mixer(pub u64);

    #[inline(always)]
    fn mix(value: u64, step: u64) -> u64 {
        ((value ^ value >> 7) * 6364136223846793005) + step
    }

    impl Mixer {
        #[inline(never)]
        pub fn inner(&self, mut rounds: u64) -> u64 {
            let mut value = 1;
            while rounds > 0 {
                value = mix(value, self.0);
                rounds -= 1;
            }
            value
        }
    }

    #[inline(never)]
    pub fn outer(rounds: u64) -> u64 {
        Mixer(rounds).inner(rounds) * 3
    }
}

fn main() {
    let rounds = std::env::args().nth(1).unwrap().parse().unwrap();
    println!("{}", shop::outer(rounds));
}
