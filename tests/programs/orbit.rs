// Spins in a generic method, under a function in a module.
mod sky {
    pub struct Body<T>(pub T);

    impl Body<u64> {
        #[inline(never)]
        pub fn advance(&mut self) {
            for _ in 0..100_000 {
                let value = unsafe { std::ptr::read_volatile(&self.0) };
                self.0 = value.wrapping_mul(6364136223846793005) ^ (value >> 33);
            }
        }
    }

    #[inline(never)]
    pub fn simulate() {
        let mut body = Body(1);
        while body.0 != 0 {
            body.advance();
        }
    }
}

fn main() {
    println!("ready {}", std::process::id());
    sky::simulate();
    println!("ok");
}
