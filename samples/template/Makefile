# SPDX-License-Identifier: GPL-2.0
# For builds by hand; DKMS needs only Kbuild. KDIR is the build directory of the target kernel.

KDIR ?= /lib/modules/$(shell uname -r)/build

modules clean:
	$(MAKE) -C $(KDIR) M=$(CURDIR) $@

.PHONY: modules clean
