// Preloaded into a program, this prints a line for each thread that anything in it starts.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

int pthread_create(pthread_t* thread, const pthread_attr_t* attributes, void* (*start)(void*),
                   void* argument) {
  __typeof__(pthread_create)* create = dlsym(RTLD_NEXT, "pthread_create");
  puts("a thread starts");
  return create(thread, attributes, start, argument);
}
