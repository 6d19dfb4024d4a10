// The shape of Inductor's C++: a `kernel` whose work is in OpenMP parts and helpers, beside other functions.
// It includes no header, so that it compiles for any processor.
template <typename Value, typename Bits> __attribute__((noinline)) void atomic_add(Value *sum, Value x)
{
    Bits seen = __atomic_load_n((Bits *)sum, __ATOMIC_RELAXED), next;
    do {
        Value value;
        __builtin_memcpy(&value, &seen, sizeof value);
        value += x;
        __builtin_memcpy(&next, &value, sizeof value);
    } while (
        !__atomic_compare_exchange_n((Bits *)sum, &seen, next, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED));
}

extern "C" void kernel(float *y, const float *x, int *counts, float a, long n)
{
#pragma omp parallel for
    for (long i = 0; i < n; i++) {
        y[i] = a * x[i] + y[i];
#ifdef FLOAT_ATOMIC
        atomic_add<float, unsigned>(y + n, x[i]);
#else
        atomic_add<int, unsigned>(counts, (int)i);
#endif
    }
}

extern "C" double unrelated(double *sum, double x)
{
    atomic_add<double, unsigned long>(sum, x);
    return x * x + 1;
}
