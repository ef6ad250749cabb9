// Spends its time in compiled code, three calls deep.
function leaf(value) {
    for (let turn = 0; turn < 200000; turn++)
        value = ((value ^ (value >> 7)) * 31 + 1) | 0;
    return value;
}

function middle(value) {
    return leaf(value) + 1;
}

function outer() {
    let value = 1;
    while (process.cpuUsage().user < 700000)
        value = middle(value);
    return value;
}

outer();
